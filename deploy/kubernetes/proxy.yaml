apiVersion: apps/v1
kind: Deployment
metadata: {name: affetto-proxy}
spec:
  replicas: 2
  selector: {matchLabels: {app: affetto-proxy}}
  template:
    metadata:
      labels: {app: affetto-proxy}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 99}
      containers:
        - name: haproxy
          image: haproxy:3.2
          ports:
            - {name: grpc, containerPort: 8001}
            - {name: riva, containerPort: 50051}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          readinessProbe:
            tcpSocket: {port: grpc}
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}}
          volumeMounts:
            - {name: config, mountPath: /usr/local/etc/haproxy}
      volumes:
        - {name: config, configMap: {name: affetto-proxy}}
---
apiVersion: v1
kind: Service
metadata: {name: affetto}
spec:
  selector: {app: affetto-proxy}
  ports:
    - {name: grpc, port: 8001, appProtocol: grpc}
    - {name: riva, port: 50051, appProtocol: grpc}
