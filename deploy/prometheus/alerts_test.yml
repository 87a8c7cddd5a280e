# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a lasting risk fires, even if the objective at risk changes; a low, brief or distant one does not
    interval: 1m
    input_series:
      - series: 'qosd_objective_miss_probability{domain="app", service_name="cart", qos="response_time", horizon="15m"}'
        values: 0.9x3 stale
      - series: 'qosd_objective_miss_probability{domain="app", service_name="cart", qos="availability", horizon="15m"}'
        values: _x4 0.9x10
      - series: 'qosd_objective_miss_probability{domain="app", service_name="low", qos="response_time", horizon="15m"}'
        values: 0.4x14
      - series: 'qosd_objective_miss_probability{domain="app", service_name="brief", qos="response_time", horizon="5m"}'
        values: 0x4 0.9x2 0x6
      - series: 'qosd_objective_miss_probability{domain="app", service_name="distant", qos="response_time", horizon="1h"}'
        values: 0.9x14
    alert_rule_test:
      - {alertname: QosdObjectiveAtRisk, eval_time: 4m, exp_alerts: []}
      - alertname: QosdObjectiveAtRisk
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, domain: app, service_name: cart}
            exp_annotations:
              summary: A service is about to miss an objective.
              description: cart on app is 90% likely to miss an objective within 15 minutes.
              runbook: docs/alerts.md#qosdobjectiveatrisk

  - name: an incident fires at once, and takes up a likelier cause without firing again
    interval: 1m
    input_series:
      - series: 'qosd_incident_start_timestamp_seconds{instance="hv1", id="a"}'
        values: _ _ 1800000000x3 stale
      - series: 'qosd_incident_info{instance="hv1", id="a", services="shop/cart", reason="no_answer"}'
        values: _ _ 1 stale
      - series: 'qosd_incident_info{instance="hv1", id="a", services="shop/cart", reason="missed_objective", cause_domain="batch", cause_kind="neighbour", cause_series="batch/cpu", next_step="Move or cap batch."}'
        values: _ _ _ 1x2 stale
      - series: 'qosd_incident_cause_value{instance="hv1", id="a"}'
        values: _ _ _ 3.1x2 stale
      - series: 'qosd_incident_cause_usual_value{instance="hv1", id="a"}'
        values: _ _ _ 0.04x2 stale
    alert_rule_test:
      - {alertname: QosdIncident, eval_time: 1m, exp_alerts: []}
      - alertname: QosdIncident
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: hv1, id: a}
            exp_annotations:
              summary: 'shop/cart: no answer.'
              description: Open since 2027-01-15 08:00:00 +0000 UTC.
              runbook: docs/alerts.md#qosdincident
      - alertname: QosdIncident
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: hv1, id: a}
            exp_annotations:
              summary: 'shop/cart: missed objective. Likely cause: batch (neighbour).'
              description: Open since 2027-01-15 08:00:00 +0000 UTC. batch/cpu was 3.1 (usually 0.04). Move or cap batch.
              runbook: docs/alerts.md#qosdincident
      - {alertname: QosdIncident, eval_time: 6m, exp_alerts: []}

  # 600 requests a minute against 99.9%. From minute 60 to 80, 12% of them fail.
  - name: a real burn fires, and stops soon after the failures do
    interval: 1m
    input_series:
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="5m"}'
        values: 0x60 24+24x4 120x14 96-24x4 0x60
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="30m"}'
        values: 0x60 4+4x19 80x9 76-4x19 0x35
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="1h"}'
        values: 0x60 2+2x19 40x39 38-2x19 0x5
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="6h"}'
        values: 0x60 0.25+0.25x19 5x65
      - series: 'qosd_error_budget_bad_requests_total{domain="app", service_name="cart", qos="availability"}'
        values: 0x60 72+72x19 1440x65
    alert_rule_test:
      - {alertname: QosdErrorBudgetBurn, eval_time: 67m, exp_alerts: []}
      - alertname: QosdErrorBudgetBurn
        eval_time: 68m
        exp_alerts:
          - exp_labels: {severity: critical, domain: app, service_name: cart, qos: availability}
            exp_annotations:
              summary: A service is spending its error budget fast.
              description: cart on app spends its availability budget 16 times as fast as it can afford.
              runbook: docs/alerts.md#qosderrorbudgetburn
      - {alertname: QosdErrorBudgetBurn, eval_time: 85m, exp_alerts: []}

  - name: a burn too slow for the hour fires over six
    interval: 1m
    input_series:
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="5m"}'
        values: 8x20
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="30m"}'
        values: 8x20
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="1h"}'
        values: 8x20
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="6h"}'
        values: 7x20
      - series: 'qosd_error_budget_bad_requests_total{domain="app", service_name="cart", qos="availability"}'
        values: 0+5x20
    alert_rule_test:
      - alertname: QosdErrorBudgetBurn
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, domain: app, service_name: cart, qos: availability}
            exp_annotations:
              summary: A service is spending its error budget fast.
              description: cart on app spends its availability budget 7 times as fast as it can afford.
              runbook: docs/alerts.md#qosderrorbudgetburn

  # A request every 10 minutes against 99.9%. One fails, at minute 60.
  - name: one failure in a quiet service fires nothing, though it exceeds every burn rate
    interval: 1m
    input_series:
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="5m"}'
        values: 0x59 1000x4 stale
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="30m"}'
        values: 0x59 333x29 0x120
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="1h"}'
        values: 0x59 167x59 0x90
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="6h"}'
        values: 0x59 28x150
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="3d"}'
        values: 0x59 2.3x150
      - series: 'qosd_error_budget_bad_requests_total{domain="app", service_name="cart", qos="availability"}'
        values: 0x59 1x150
    alert_rule_test:
      - {alertname: QosdErrorBudgetBurn, eval_time: 60m, exp_alerts: []}
      - {alertname: QosdErrorBudgetBurn, eval_time: 63m, exp_alerts: []}
      - {alertname: QosdErrorBudgetBurn, eval_time: 80m, exp_alerts: []}
      - {alertname: QosdErrorBudgetSlowBurn, eval_time: 200m, exp_alerts: []}

  - name: a slow burn fires after an hour; one that has stopped does not
    interval: 4m
    input_series:
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="6h"}'
        values: 2x30
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="cart", qos="availability", window="3d"}'
        values: 1.5x30
      - series: 'qosd_error_budget_bad_requests_total{domain="app", service_name="cart", qos="availability"}'
        values: 0+5x30
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="mended", qos="availability", window="6h"}'
        values: 0.2x30
      - series: 'qosd_error_budget_burn_rate{domain="app", service_name="mended", qos="availability", window="3d"}'
        values: 4x30
      - series: 'qosd_error_budget_bad_requests_total{domain="app", service_name="mended", qos="availability"}'
        values: 0+1x30
    alert_rule_test:
      - {alertname: QosdErrorBudgetSlowBurn, eval_time: 50m, exp_alerts: []}
      - alertname: QosdErrorBudgetSlowBurn
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, domain: app, service_name: cart, qos: availability}
            exp_annotations:
              summary: A service's error budget will not last.
              description: cart on app has spent its availability budget 1.5 times as fast as it can afford over three days.
              runbook: docs/alerts.md#qosderrorbudgetslowburn
      - {alertname: QosdErrorBudgetBurn, eval_time: 80m, exp_alerts: []}

  - name: low headroom fires, even if the resource changes; ample headroom does not
    interval: 1m
    input_series:
      - series: 'qosd_domain_headroom_ratio{domain="app", limit="response_time", resource="app/cpu"}'
        values: 1.1x19 stale
      - series: 'qosd_domain_headroom_ratio{domain="app", limit="response_time", resource="app/threads"}'
        values: _x20 1.1x20
      - series: 'qosd_domain_headroom_ratio{domain="roomy", limit="saturation", resource="roomy/cpu"}'
        values: 3x40
    alert_rule_test:
      - {alertname: QosdLowHeadroom, eval_time: 29m, exp_alerts: []}
      - alertname: QosdLowHeadroom
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, domain: app}
            exp_annotations:
              summary: A VM has little room for more load.
              description: app misses an objective or saturates at 1.10 times its recent load.
              runbook: docs/alerts.md#qosdlowheadroom

  - name: a date within two weeks fires, for a VM or the host; a later one does not
    interval: 1m
    input_series:
      - series: 'qosd_domain_exhaustion_timestamp_seconds{instance="hv1", domain="app", resource="objective"}'
        values: 864000x70
      - series: 'qosd_domain_exhaustion_timestamp_seconds{instance="hv1", domain="app", resource="cpu"}'
        values: 2592000x70
      - series: 'qosd_host_exhaustion_timestamp_seconds{instance="hv1", resource="memory"}'
        values: 60000x70
    alert_rule_test:
      - {alertname: QosdCapacityRunsOut, eval_time: 50m, exp_alerts: []}
      - alertname: QosdCapacityRunsOut
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, instance: hv1, domain: app, resource: objective}
            exp_annotations:
              summary: Growth will exhaust a VM or a host within two weeks.
              description: app misses an objective in 10 days.
              runbook: docs/alerts.md#qosdcapacityrunsout
          - exp_labels: {severity: warning, instance: hv1, resource: memory}
            exp_annotations:
              summary: Growth will exhaust a VM or a host within two weeks.
              description: hv1 runs out of memory by tomorrow.
              runbook: docs/alerts.md#qosdcapacityrunsout

  - name: a source that stays down fires; one that restarts does not
    interval: 1m
    input_series:
      - series: 'qosd_source_up{instance="hv1", kind="libvirt"}'
        values: 1 0x10
      - series: 'qosd_source_up{instance="hv1", kind="jolokia", domain="app"}'
        values: 1x4 0 0 0 1x4
    alert_rule_test:
      - {alertname: QosdSourceDown, eval_time: 5m, exp_alerts: []}
      - alertname: QosdSourceDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: hv1, kind: libvirt}
            exp_annotations:
              summary: qosd cannot read a source.
              description: hv1 cannot read libvirt of the host.
              runbook: docs/alerts.md#qosdsourcedown

  - name: a clearly worse model fires; a better one, or one with a trivial error, does not
    interval: 1m
    input_series:
      - series: 'qosd_smape_ratio{domain="app", service_name="cart", qos="response_time", answer="expected"}'
        values: 0.3x130
      - series: 'qosd_last_value_smape_ratio{domain="app", service_name="cart", qos="response_time", answer="expected"}'
        values: 0.1x130
      - series: 'qosd_smape_ratio{domain="app", service_name="better", qos="response_time", answer="expected"}'
        values: 0.1x130
      - series: 'qosd_last_value_smape_ratio{domain="app", service_name="better", qos="response_time", answer="expected"}'
        values: 0.3x130
      - series: 'qosd_smape_ratio{domain="app", service_name="flat", qos="response_time", answer="expected"}'
        values: 0.01x130
      - series: 'qosd_last_value_smape_ratio{domain="app", service_name="flat", qos="response_time", answer="expected"}'
        values: 0.001x130
    alert_rule_test:
      - {alertname: QosdModelWorseThanLastValue, eval_time: 119m, exp_alerts: []}
      - alertname: QosdModelWorseThanLastValue
        eval_time: 125m
        exp_alerts:
          - exp_labels: {severity: info, domain: app, service_name: cart, qos: response_time, answer: expected}
            exp_annotations:
              summary: The models do worse than repeating the last value.
              description: The expected response_time of cart on app is off by 30%.
              runbook: docs/alerts.md#qosdmodelworsethanlastvalue

  - name: an agent that stops sampling fires; one that is starting does not
    interval: 1m
    input_series:
      - series: 'qosd_sample_fresh{instance="hv1"}'
        values: 1 0x15
      - series: 'qosd_sample_fresh{instance="hv2"}'
        values: 0 0 1x15
    alert_rule_test:
      - {alertname: QosdNotSampling, eval_time: 10m, exp_alerts: []}
      - alertname: QosdNotSampling
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: hv1}
            exp_annotations:
              summary: qosd has stopped sampling.
              description: hv1 exports no measurements or predictions, so its other alerts cannot fire.
              runbook: docs/alerts.md#qosdnotsampling

  - name: a store that keeps failing fires; one failed write does not
    interval: 1m
    input_series:
      - series: 'qosd_store_up{instance="hv1"}'
        values: 1 0x15
      - series: 'qosd_store_up{instance="hv2"}'
        values: 1x11 0 1x3
    alert_rule_test:
      - {alertname: QosdStoreFailing, eval_time: 10m, exp_alerts: []}
      - alertname: QosdStoreFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: hv1}
            exp_annotations:
              summary: qosd cannot write its history.
              description: hv1 still predicts, but a restart would lose the intervals that were not written.
              runbook: docs/alerts.md#qosdstorefailing

  - name: a run of anomalies fires, even with a gap; a single one does not
    interval: 1m
    input_series:
      - series: 'qosd_anomaly{domain="app", service_name="cart"}'
        values: 0x5 1 1 1 1 0 1 1 1
      - series: 'qosd_anomaly{domain="app", service_name="blip"}'
        values: 0x9 1 0 0 0
    alert_rule_test:
      - {alertname: QosdAnomaly, eval_time: 6m, exp_alerts: []}
      - alertname: QosdAnomaly
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, domain: app, service_name: cart}
            exp_annotations:
              summary: A service is worse than its load and resources explain.
              description: cart on app was anomalous for most of the last 5 minutes.
              runbook: docs/alerts.md#qosdanomaly
