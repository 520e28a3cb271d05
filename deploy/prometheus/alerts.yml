groups:
  - name: affetto
    rules:
      - alert: AffettoDown
        expr: up{job="affetto"} == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: The server does not answer.}

      - alert: AffettoNoMetrics
        expr: absent(affetto_model_info)
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: No server's metrics arrive. The other alerts and the autoscaler are blind.}

      - alert: AffettoRestarting
        expr: max by (instance) (resets(affetto_requests_total{outcome="ok"}[15m])) > 1
        labels: {severity: ticket}
        annotations: {summary: Triton restarted more than once. Its log names the process that died.}

      - alert: AffettoFailing
        expr: >
          sum by (model) (rate(affetto_requests_total{outcome="failed"}[5m]))
          / sum by (model) (rate(affetto_requests_total{outcome!="quota"}[5m])) > 0.01
        for: 2m
        labels: {severity: page}
        annotations: {summary: Over 1% of requests fail inside the server.}

      - alert: AffettoRefusing
        expr: >
          sum by (model) (rate(affetto_requests_total{outcome=~"full|too_slow"}[5m]))
          / sum by (model) (rate(affetto_requests_total{outcome!="quota"}[5m])) > 0.05
        for: 5m
        labels: {severity: page}
        annotations: {summary: Over 5% of requests are refused. Add replicas.}

      - alert: AffettoKeyAtLimit
        expr: >
          sum by (key) (rate(affetto_key_requests_total{outcome="quota"}[5m]))
          / sum by (key) (rate(affetto_key_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: Over 5% of a team's requests meet its key's max_requests.}

      - alert: AffettoSlowFirstAudio
        expr: >
          histogram_quantile(0.95, sum by (model, le)
          (rate(affetto_first_audio_seconds_bucket{model=~".*_stream"}[5m]))) > 1
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: One stream in 20 waits over a second for its first audio.}

      - alert: AffettoLateChunks
        expr: >
          sum by (model) (rate(affetto_late_chunks_total[5m]))
          / sum by (model) (rate(affetto_chunk_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations: {summary: Over 1% of chunks come too late to play without a gap.}
