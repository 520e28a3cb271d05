# The first replica on each kind of GPU builds the engines, and the others reuse them.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: affetto-engines, namespace: affetto}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 10Gi}}
