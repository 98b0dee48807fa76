# This alert takes a week to fire, so time passes by the hour here.
rule_files: [../rules.yaml]
evaluation_interval: 1h
tests:
- name: a host is left behind by its peers, by a restart that never comes, or with the whole fleet
  interval: 1h
  input_series:
  - {series: 'up{job="winch-metrics"}', values: 1x170}
  - {series: 'winch_host_windows_revision{host="current",pool="web",build="20348"}', values: 2800x170}
  - {series: 'winch_host_windows_revision{host="trails",pool="web",build="20348"}', values: 2700x170}
  - {series: 'winch_host_windows_revision{host="caught-up",pool="web",build="20348"}', values: 2700x100 2800x70}
  - {series: 'winch_host_windows_revision{host="other-release",pool="web",build="26100"}', values: 1742x170}
  - {series: 'winch_host_restart_pending{host="current",pool="web"}', values: 0x170}
  - {series: 'winch_host_restart_pending{host="pending",pool="web"}', values: 1x170}
  - {series: 'winch_host_last_update_timestamp_seconds{host="current",pool="web"}', values: -3456000x170}
  - {series: 'winch_host_last_update_timestamp_seconds{host="old",pool="web"}', values: -3974400x170}
  promql_expr_test:
  - expr: count by (alertname, host, pool) (ALERTS{alertstate="firing"})
    eval_time: 6d23h
    exp_samples: []
  - expr: count by (alertname, host, pool) (ALERTS{alertstate="firing"})
    eval_time: 7d1h
    exp_samples:
    - {labels: '{alertname="WinchHostUnpatched",host="trails",pool="web"}', value: 1}
    - {labels: '{alertname="WinchHostUnpatched",host="pending",pool="web"}', value: 1}
    - {labels: '{alertname="WinchHostUnpatched",host="old",pool="web"}', value: 1}
