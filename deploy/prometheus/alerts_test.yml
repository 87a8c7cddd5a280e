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
              runbook: docs/runbooks.md#qosdobjectiveatrisk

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
              runbook: docs/runbooks.md#qosdanomaly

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
              runbook: docs/runbooks.md#qosdlowheadroom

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
              runbook: docs/runbooks.md#qosdsourcedown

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
              runbook: docs/runbooks.md#qosdmodelworsethanlastvalue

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
              runbook: docs/runbooks.md#qosdnotsampling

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
              runbook: docs/runbooks.md#qosdstorefailing
