# Gives each team a key of its own, beside the token.
# kubectl -n affetto create secret generic affetto-keys --from-file=keys.csv
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: affetto}
    # The whole folder is mounted, since Kubernetes never updates a single file.
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --keys=/etc/affetto/keys.csv}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: keys, mountPath: /etc/affetto, readOnly: true}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: keys, secret: {secretName: affetto-keys}}
