apiVersion: 1
providers:
  - {name: affetto, type: file, options: {path: /etc/grafana/provisioning/dashboards}}
