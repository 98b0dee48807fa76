# Each test lists all the alerts that fire at one moment, so it also shows that the others do not.
rule_files: [../rules.yaml]
evaluation_interval: 1m
tests:
- name: a healthy fleet, with waits that were chosen
  interval: 1m
  input_series:
  - {series: 'up{job="winch-metrics"}', values: 1x130}
  - {series: 'winch_host_state_seconds{host="a",condition="settled",reason="UpToDate",pod="a"}', values: 0+60x130}
  - {series: 'winch_host_state_seconds{host="b",condition="waiting",reason="InMaintenance",pod="a"}', values: 0+60x130}
  - {series: 'winch_host_state_seconds{host="c",condition="working",reason="InstallingUpdates",pod="a"}', values: 0+60x130}
  - {series: 'winch_hosts{state="Configuring",reason="WaitingForWindow"}', values: 3x130}
  - {series: 'winch_rollout_halted', values: 0x130}
  - {series: 'winch_payload_minor_versions_behind', values: 0x130}
  - {series: 'winch_certificate_expiry_timestamp_seconds', values: 2592000x130}
  promql_expr_test:
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 2h
    exp_samples: []

- name: a stuck host, across a change of reason and of leader
  interval: 1m
  input_series:
  - {series: 'up{job="winch-metrics"}', values: 1x130}
  - {series: 'winch_host_state_seconds{host="a",condition="working",reason="Draining",pod="a"}', values: 0+60x15 stale}
  - {series: 'winch_host_state_seconds{host="a",condition="trouble",reason="DrainBlocked",pod="b"}', values: _x16 960+60x60}
  promql_expr_test:
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 29m
    exp_samples: []
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 31m
    exp_samples: [{labels: '{alertname="WinchHostStuck",host="a"}', value: 1}]

- name: a changed host key is one alert, and an early one
  interval: 1m
  input_series:
  - {series: 'up{job="winch-metrics"}', values: 1x130}
  - {series: 'winch_host_state_seconds{host="a",condition="trouble",reason="HostKeyMismatch",pod="a"}', values: 0+60x60}
  promql_expr_test:
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 3m
    exp_samples: [{labels: '{alertname="WinchHostKeyMismatch",host="a"}', value: 1}]
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 45m
    exp_samples: [{labels: '{alertname="WinchHostKeyMismatch",host="a"}', value: 1}]

- name: winch:hosts_queued:sum shrinks for a while and then stands still
  interval: 1m
  input_series:
  - {series: 'up{job="winch-metrics"}', values: 1x130}
  - {series: 'winch_hosts{state="Configuring",reason="WaitingForSlot"}', values: 9x29 8x29 7x70}
  promql_expr_test:
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 100m
    exp_samples: []
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 125m
    exp_samples: [{labels: '{alertname="WinchRolloutStalled"}', value: 1}]

- name: a halt, an old payload and an expiring certificate
  interval: 1m
  input_series:
  - {series: 'up{job="winch-metrics"}', values: 1x130}
  - {series: 'winch_rollout_halted', values: 1x30}
  - {series: 'winch_payload_minor_versions_behind', values: 1x30}
  - {series: 'winch_certificate_expiry_timestamp_seconds', values: 86400x30}
  promql_expr_test:
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 20m
    exp_samples: [{labels: '{alertname="WinchRolloutHalted"}', value: 1}, {labels: '{alertname="WinchPayloadOutdated"}', value: 1}, {labels: '{alertname="WinchCertificateExpiring"}', value: 1}]

- name: each alert names its pool, and one that moves does not hide one that stalls
  interval: 1m
  input_series:
  - {series: 'up{job="winch-metrics"}', values: 1x130}
  - {series: 'winch_rollout_halted{pool="ci"}', values: 1x130}
  - {series: 'winch_rollout_halted{pool="web"}', values: 0x130}
  - {series: 'winch_hosts{pool="web",state="Ready",reason="WaitingForSlot"}', values: 3x130}
  - {series: 'winch_hosts{pool="db",state="Ready",reason="WaitingForSlot"}', values: 200-1x130}
  - {series: 'winch_host_state_seconds{host="a",pool="db",condition="working",reason="Draining"}', values: 0+60x130}
  promql_expr_test:
  - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
    eval_time: 2h
    exp_samples:
    - {labels: '{alertname="WinchRolloutHalted",pool="ci"}', value: 1}
    - {labels: '{alertname="WinchRolloutStalled",pool="web"}', value: 1}
    - {labels: '{alertname="WinchHostStuck",pool="db"}', value: 1}

- name: a node that the payload has not reached for a day
  interval: 4m
  input_series:
  - {series: 'up{job="winch-metrics"}', values: 1x400}
  - {series: 'winch_payload_minor_versions_behind', values: 0x400}
  - {series: 'winch_kubelet_minor_versions_behind', values: 1x400}
  promql_expr_test:
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 25h
    exp_samples: [{labels: '{alertname="WinchKubeletOutdated"}', value: 1}]

- name: a webhook that keeps failing open
  interval: 1m
  input_series:
  - {series: 'up{job="winch-metrics"}', values: 1x130}
  - {series: 'apiserver_admission_webhook_fail_open_count{name="machineset.windowsmachineconfig.openshift.io"}', values: 0+1x30}
  promql_expr_test:
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 20m
    exp_samples: [{labels: '{alertname="WinchWebhooksFailing"}', value: 1}]

- name: a webhook that keeps failing closed
  interval: 1m
  input_series:
  - {series: 'up{job="winch-metrics"}', values: 1x130}
  - {series: 'apiserver_admission_webhook_rejection_count{name="node.windowsmachineconfig.openshift.io",error_type="calling_webhook_error"}', values: 0+1x30}
  promql_expr_test:
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 20m
    exp_samples: [{labels: '{alertname="WinchWebhooksFailing"}', value: 1}]

- name: refusals, one missed call, and another operator's webhook
  interval: 1m
  input_series:
  - {series: 'up{job="winch-metrics"}', values: 1x130}
  - {series: 'apiserver_admission_webhook_rejection_count{name="node.windowsmachineconfig.openshift.io",error_type="no_error"}', values: 0+1x30}
  - {series: 'apiserver_admission_webhook_fail_open_count{name="machineset.windowsmachineconfig.openshift.io"}', values: 0 1x30}
  - {series: 'apiserver_admission_webhook_fail_open_count{name="example.com"}', values: 0+1x30}
  promql_expr_test:
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 16m
    exp_samples: []
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 20m
    exp_samples: []

- name: one replica is enough, and none is not
  interval: 1m
  input_series:
  - {series: 'up{job="winch-metrics",pod="a"}', values: 0x40}
  - {series: 'up{job="winch-metrics",pod="b"}', values: 1x20 0x20}
  promql_expr_test:
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 20m
    exp_samples: []
  - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
    eval_time: 35m
    exp_samples: [{labels: '{alertname="WinchDown"}', value: 1}]
