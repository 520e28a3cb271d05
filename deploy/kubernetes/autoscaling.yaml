# Needs KEDA, and a Prometheus that scrapes the pods and labels them with their namespace.
# Put its address below. Each threshold is what one replica should carry.
# With no metrics, the fleet must keep its size: by default, KEDA would take that for no load.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: affetto}
spec:
  scaleTargetRef: {name: affetto}
  minReplicaCount: 2
  maxReplicaCount: 32
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: sum(avg_over_time(affetto_in_flight{namespace="affetto"}[1m]))
        threshold: "8"
        ignoreNullValues: "false"
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        # A fleet that serves no live model has no such metric, and no live streams.
        query: >-
          sum(affetto_live_streams{namespace="affetto"})
          or 0 * sum(affetto_in_flight{namespace="affetto"})
        threshold: "20"
        ignoreNullValues: "false"
