apiVersion: apps/v1
kind: Deployment
metadata: {name: affetto, namespace: affetto}
spec:
  # Longer than a build, or a first rollout would count as failed.
  progressDeadlineSeconds: 4200
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext: {fsGroup: 10001}
      containers:
        - name: affetto
          args: [--cores=4]
          resources:
            requests: {cpu: "4", memory: 12Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          # An hour: the first start exports the graphs and builds every engine.
          startupProbe: {periodSeconds: 10, failureThreshold: 360}
          volumeMounts:
            - {name: engines, mountPath: /home/affetto/.cache}
      volumes:
        - {name: engines, persistentVolumeClaim: {claimName: affetto-engines}}
