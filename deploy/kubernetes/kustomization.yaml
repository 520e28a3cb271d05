# kubectl create namespace affetto
# kubectl -n affetto create secret generic affetto --from-literal=token=...
# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: affetto
resources: [server.yaml, proxy.yaml, autoscaling.yaml]
# For keys for teams, add `keys` here, and see keys/kustomization.yaml.
components: []
configMapGenerator:
  - {name: affetto-proxy, files: [haproxy.cfg]}
images:
  # Build deploy/docker/cpu.Dockerfile, push it, and name it here.
  - {name: affetto, newName: affetto, newTag: latest}
