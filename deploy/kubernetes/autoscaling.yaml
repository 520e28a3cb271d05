# Needs KEDA, and a Prometheus that scrapes the pods and labels them with their namespace.
# Put its address below. Each threshold is what one replica should carry.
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
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: sum(affetto_live_streams{namespace="affetto"})
        threshold: "20"
