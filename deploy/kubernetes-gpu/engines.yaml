# The first replica builds the engines, and the others reuse them. They fit one kind of GPU.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: affetto-engines, namespace: affetto}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 10Gi}}
