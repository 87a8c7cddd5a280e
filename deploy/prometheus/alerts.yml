# Each alert has a section in docs/alerts.md.
groups:
  - name: qosd-services
    rules:
      # The cause is looked up and is no label, so that the alert goes on when a likelier cause turns up.
      - alert: QosdIncident
        expr: qosd_incident_start_timestamp_seconds
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ with printf "qosd_incident_info{instance=%q,id=%q}" $labels.instance $labels.id | query }}{{ with (first .).Labels -}}
            {{ .services }}: {{ .reason | reReplaceAll "_" " " }}.
            {{- if .cause_kind }} Likely cause: {{ .cause_domain }} ({{ .cause_kind }}).{{ end }}
            {{- end }}{{ else }}An incident is open.{{ end }}
          description: >-
            {{ define "number" }}{{ if ge . 100.0 }}{{ humanize . }}{{ else }}{{ printf "%.3g" . }}{{ end }}{{ end -}}
            {{ $which := printf "{instance=%q,id=%q}" $labels.instance $labels.id -}}
            Open since {{ $value | humanizeTimestamp }}.
            {{- with print "qosd_incident_info" $which | query }}{{ $cause := (first .).Labels }}
            {{- with print "qosd_incident_cause_value" $which | query }} {{ $cause.cause_series }} was {{ template "number" first . | value }}
            {{- with print "qosd_incident_cause_usual_value" $which | query }} (usually {{ template "number" first . | value }}){{ end }}.{{ end }}
            {{- with $cause.next_step }} {{ . }}{{ end }}{{ end }}
          runbook: docs/alerts.md#qosdincident

      # Two percent of a 30-day budget in an hour, or five in six hours, and still going on.
      # In a quiet service one failure exceeds any burn rate, so it takes five.
      - alert: QosdErrorBudgetBurn
        expr: |
          max without (window) (
            (
              qosd_error_budget_burn_rate{window="1h"} > 14.4
              and ignoring (window) qosd_error_budget_burn_rate{window="5m"} > 14.4
              and ignoring (window) increase(qosd_error_budget_bad_requests_total[1h]) >= 5
            ) or (
              qosd_error_budget_burn_rate{window="6h"} > 6
              and ignoring (window) qosd_error_budget_burn_rate{window="30m"} > 6
              and ignoring (window) increase(qosd_error_budget_bad_requests_total[6h]) >= 5
            )
          )
        labels:
          severity: critical
        annotations:
          summary: A service is spending its error budget fast.
          description: '{{ $labels.service_name }} on {{ $labels.domain }} spends its {{ $labels.qos }} budget {{ $value | printf "%.0f" }} times as fast as it can afford.'
          runbook: docs/alerts.md#qosderrorbudgetburn

      - alert: QosdObjectiveAtRisk
        expr: max without (horizon, qos) (qosd_objective_miss_probability{horizon=~"5m|15m"}) > 0.7
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A service is about to miss an objective.
          description: '{{ $labels.service_name }} on {{ $labels.domain }} is {{ $value | humanizePercentage }} likely to miss an objective within 15 minutes.'
          runbook: docs/alerts.md#qosdobjectiveatrisk

      # Unlike an incident, it has the labels of one service, by which it can be routed or silenced.
      - alert: QosdAnomaly
        expr: avg_over_time(qosd_anomaly[5m]) > 0.5
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A service is worse than its load and resources explain.
          description: '{{ $labels.service_name }} on {{ $labels.domain }} was anomalous for most of the last 5 minutes.'
          runbook: docs/alerts.md#qosdanomaly

  - name: qosd-slow-burn
    interval: 4m # its rule reads three days of samples
    rules:
      - alert: QosdErrorBudgetSlowBurn
        expr: |
          max without (window) (
            qosd_error_budget_burn_rate{window="3d"} > 1
            and ignoring (window) qosd_error_budget_burn_rate{window="6h"} > 1
            and ignoring (window) increase(qosd_error_budget_bad_requests_total[3d]) >= 5
          )
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: A service's error budget will not last.
          description: '{{ $labels.service_name }} on {{ $labels.domain }} has spent its {{ $labels.qos }} budget {{ $value | printf "%.1f" }} times as fast as it can afford over three days.'
          runbook: docs/alerts.md#qosderrorbudgetslowburn

  - name: qosd-capacity
    rules:
      - alert: QosdLowHeadroom
        expr: min without (limit, resource) (qosd_domain_headroom_ratio) < 1.2
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: A VM has little room for more load.
          description: '{{ $labels.domain }} misses an objective or saturates at {{ $value | printf "%.2f" }} times its recent load.'
          runbook: docs/alerts.md#qosdlowheadroom

      - alert: QosdCapacityRunsOut
        expr: ((qosd_domain_exhaustion_timestamp_seconds or qosd_host_exhaustion_timestamp_seconds) - time()) / 86400 < 14
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Growth will exhaust a VM or a host within two weeks.
          description: >-
            {{ or $labels.domain $labels.instance }}
            {{ if eq $labels.resource "objective" }}misses an objective{{ else }}runs out of {{ $labels.resource }}{{ end }}
            {{ if lt $value 1.5 }}by tomorrow{{ else }}in {{ $value | printf "%.0f" }} days{{ end }}.
          runbook: docs/alerts.md#qosdcapacityrunsout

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
          runbook: docs/alerts.md#qosdsourcedown

      - alert: QosdModelWorseThanLastValue
        expr: qosd_smape_ratio{answer="expected"} > 1.25 * qosd_last_value_smape_ratio + 0.02
        for: 2h
        labels:
          severity: info
        annotations:
          summary: The models do worse than repeating the last value.
          description: 'The expected {{ $labels.qos }} of {{ $labels.service_name }} on {{ $labels.domain }} is off by {{ $value | humanizePercentage }}.'
          runbook: docs/alerts.md#qosdmodelworsethanlastvalue

      - alert: QosdNotSampling
        expr: qosd_sample_fresh == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: qosd has stopped sampling.
          description: '{{ $labels.instance }} exports no measurements or predictions, so its other alerts cannot fire.'
          runbook: docs/alerts.md#qosdnotsampling

      - alert: QosdStoreFailing
        expr: qosd_store_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: qosd cannot write its history.
          description: '{{ $labels.instance }} still predicts, but a restart would lose the intervals that were not written.'
          runbook: docs/alerts.md#qosdstorefailing
