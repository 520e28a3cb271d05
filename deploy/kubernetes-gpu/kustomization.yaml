# The manifests of deploy/kubernetes, with one GPU for each replica. It needs NVIDIA's device plugin.
# kubectl apply -k deploy/kubernetes-gpu
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../kubernetes, engines.yaml]
patches:
  - path: server.yaml
  - target: {kind: Deployment, name: affetto}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/args/1, value: --cores=2}
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: --cores=4}
  - target: {kind: ScaledObject}
    # The limits are 8 times those of the CPU replicas: twice the cores, with the graphs on a GPU.
    # Keep maxReplicaCount within the cards that you can get: a replica with none stalls a rollout.
    patch: |
      - {op: replace, path: /spec/minReplicaCount, value: 1}
      - {op: replace, path: /spec/triggers/0/metadata/threshold, value: "64"}
      - {op: replace, path: /spec/triggers/1/metadata/threshold, value: "192"}
images:
  # Build the stage `gpu` of deploy/docker/triton.Dockerfile, push it, and name it here.
  - {name: affetto, newName: affetto-gpu, newTag: latest}
