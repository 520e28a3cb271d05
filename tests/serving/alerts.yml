# For `promtool test rules`. The model "good" is just inside every limit, and must raise nothing.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="affetto",instance="a"}', values: 1x10 0x10}
      - {series: 'affetto_requests_total{instance="a",model="good",outcome="ok"}', values: 0+1000x20}
      - {series: 'affetto_requests_total{instance="a",model="good",outcome="full"}', values: 0+40x20}
      - {series: 'affetto_requests_total{instance="a",model="good",outcome="failed"}', values: 0+9x20}
      - {series: 'affetto_requests_total{instance="a",model="good",outcome="invalid"}', values: 0+500x20}
      - {series: 'affetto_requests_total{instance="b",model="bad",outcome="ok"}', values: 0+90x8 0+90x3 0+90x8}
      - {series: 'affetto_requests_total{instance="b",model="bad",outcome="too_slow"}', values: 0+9x20}
      - {series: 'affetto_requests_total{instance="b",model="bad",outcome="failed"}', values: 0+2x20}
      # One team's refusals must not hide the others' failures.
      - {series: 'affetto_requests_total{instance="b",model="bad",outcome="quota"}', values: 0+900x20}
      - {series: 'affetto_key_requests_total{key="good",outcome="ok"}', values: 0+96x20}
      - {series: 'affetto_key_requests_total{key="good",outcome="quota"}', values: 0+4x20}
      - {series: 'affetto_key_requests_total{key="bad",outcome="ok"}', values: 0+94x20}
      - {series: 'affetto_key_requests_total{key="bad",outcome="quota"}', values: 0+6x20}
      - {series: 'affetto_model_info{model="good"}', values: 1x10 stale}
      - {series: 'affetto_first_audio_seconds_bucket{model="good_stream",le="1"}', values: 0+96x20}
      - {series: 'affetto_first_audio_seconds_bucket{model="good_stream",le="2"}', values: 0+100x20}
      - {series: 'affetto_first_audio_seconds_bucket{model="good_stream",le="+Inf"}', values: 0+100x20}
      - {series: 'affetto_first_audio_seconds_bucket{model="bad_stream",le="1"}', values: 0+90x20}
      - {series: 'affetto_first_audio_seconds_bucket{model="bad_stream",le="2"}', values: 0+100x20}
      - {series: 'affetto_first_audio_seconds_bucket{model="bad_stream",le="+Inf"}', values: 0+100x20}
      - {series: 'affetto_chunk_seconds_count{model="good"}', values: 0+1000x20}
      - {series: 'affetto_late_chunks_total{model="good"}', values: 0+9x20}
      - {series: 'affetto_chunk_seconds_count{model="bad"}', values: 0+1000x20}
      - {series: 'affetto_late_chunks_total{model="bad"}', values: 0+11x20}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 2m
        exp_samples: []
      - expr: count by (alertname, model, instance, key) (ALERTS{alertstate="firing"})
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="AffettoDown",instance="a"}', value: 1}
          - {labels: '{alertname="AffettoRestarting",instance="b"}', value: 1}
          - {labels: '{alertname="AffettoNoMetrics"}', value: 1}
          - {labels: '{alertname="AffettoKeyAtLimit",key="bad"}', value: 1}
          - {labels: '{alertname="AffettoFailing",model="bad"}', value: 1}
          - {labels: '{alertname="AffettoRefusing",model="bad"}', value: 1}
          - {labels: '{alertname="AffettoSlowFirstAudio",model="bad_stream"}', value: 1}
          - {labels: '{alertname="AffettoLateChunks",model="bad"}', value: 1}
