apiVersion: apps/v1
kind: Deployment
metadata: {name: affetto}
spec:
  selector: {matchLabels: {app: affetto}}
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  template:
    metadata:
      labels: {app: affetto}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8002"}
    spec:
      # Longer than the pause before SIGTERM, 30 s of draining and Triton's own exit.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: affetto
          image: affetto
          # With no CPU limit, the server would size itself for the whole node.
          args: [--repository=/opt/repository, --cores=2, --riva-port=50051]
          env:
            - {name: AFFETTO_TOKEN, valueFrom: {secretKeyRef: {name: affetto, key: token}}}
          ports:
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
            - {name: gateway, containerPort: 8080}
            - {name: riva, containerPort: 50051}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          startupProbe:
            httpGet: {path: /ready, port: gateway}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /ready, port: gateway}
            periodSeconds: 2
            timeoutSeconds: 4
          # The server restarts Triton itself, so this waits longer than that takes.
          livenessProbe:
            httpGet: {path: /ready, port: gateway}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 9
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}}
          volumeMounts:
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 2Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: affetto-replicas}
spec:
  clusterIP: None
  # The proxy has its own checks, and would cut the streams of a draining pod that left the DNS.
  publishNotReadyAddresses: true
  selector: {app: affetto}
  ports:
    - {name: grpc, port: 8001}
---
apiVersion: v1
kind: Service
metadata: {name: affetto-gateway}
spec:
  selector: {app: affetto}
  ports:
    - {name: gateway, port: 8080}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: affetto}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: affetto}}
