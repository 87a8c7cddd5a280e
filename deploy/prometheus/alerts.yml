# Each alert has a section in docs/runbooks.md.
groups:
  - name: qosd-services
    rules:
      - alert: QosdObjectiveAtRisk
        expr: max without (horizon, qos) (qosd_objective_miss_probability{horizon=~"5m|15m"}) > 0.7
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A service is about to miss an objective.
          description: '{{ $labels.service_name }} on {{ $labels.domain }} is {{ $value | humanizePercentage }} likely to miss an objective within 15 minutes.'
          runbook: docs/runbooks.md#qosdobjectiveatrisk

      - alert: QosdAnomaly
        expr: avg_over_time(qosd_anomaly[5m]) > 0.5
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A service is worse than its load and resources explain.
          description: '{{ $labels.service_name }} on {{ $labels.domain }} was anomalous for most of the last 5 minutes.'
          runbook: docs/runbooks.md#qosdanomaly

      - alert: QosdLowHeadroom
        expr: min without (limit, resource) (qosd_domain_headroom_ratio) < 1.2
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: A VM has little room for more load.
          description: '{{ $labels.domain }} misses an objective or saturates at {{ $value | printf "%.2f" }} times its recent load.'
          runbook: docs/runbooks.md#qosdlowheadroom

  - name: qosd-agent
    rules:
      - alert: QosdSourceDown
        expr: qosd_source_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: qosd cannot read a source.
          description: '{{ $labels.instance }} cannot read {{ $labels.kind }} of {{ or $labels.domain "the host" }}.'
          runbook: docs/runbooks.md#qosdsourcedown

      - alert: QosdModelWorseThanLastValue
        expr: qosd_smape_ratio{answer="expected"} > 1.25 * qosd_last_value_smape_ratio + 0.02
        for: 2h
        labels:
          severity: info
        annotations:
          summary: The models do worse than repeating the last value.
          description: 'The expected {{ $labels.qos }} of {{ $labels.service_name }} on {{ $labels.domain }} is off by {{ $value | humanizePercentage }}.'
          runbook: docs/runbooks.md#qosdmodelworsethanlastvalue

      - alert: QosdNotSampling
        expr: qosd_sample_fresh == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: qosd has stopped sampling.
          description: '{{ $labels.instance }} exports no measurements or predictions, so its other alerts cannot fire.'
          runbook: docs/runbooks.md#qosdnotsampling

      - alert: QosdStoreFailing
        expr: qosd_store_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: qosd cannot write its history.
          description: '{{ $labels.instance }} still predicts, but a restart would lose the intervals that were not written.'
          runbook: docs/runbooks.md#qosdstorefailing
