# Needs KEDA, and a Prometheus that scrapes the pods; put its address below.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: affetto}
spec:
  scaleTargetRef: {name: affetto}
  minReplicaCount: 2
  maxReplicaCount: 32
  triggers:
    - type: prometheus
      metricType: Value
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        # The mean time, in milliseconds, that a call waits for a stage.
        query: >
          sum(rate(nv_inference_queue_duration_us[2m]))
          / clamp_min(sum(rate(nv_inference_request_success[2m])), 0.001) / 1000
        threshold: "20"
