apiVersion: apps/v1
kind: Deployment
metadata: {name: affetto, namespace: affetto}
spec:
  # Longer than a build, or a first rollout would count as failed.
  progressDeadlineSeconds: 4200
  # A new replica takes an old one's card, so a rollout needs no spare.
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext: {fsGroup: 10001}
      containers:
        - name: affetto
          resources:
            requests: {cpu: "4", memory: 12Gi}
            limits: {memory: 20Gi, nvidia.com/gpu: 1}
          # An hour: the first start on each kind of GPU builds every engine.
          startupProbe: {periodSeconds: 10, failureThreshold: 360}
          volumeMounts:
            - {name: engines, mountPath: /home/affetto/.cache}
      volumes:
        - {name: engines, persistentVolumeClaim: {claimName: affetto-engines}}
