# A Prometheus rule file, which is also the spec of the PrometheusRule. docs/monitoring.md explains each alert.
groups:
# What the OpenShift console asks for, under the names that Linux nodes give it.
- name: windows.rules
  rules:
  - record: instance:node_num_cpu:sum
    expr: count by (instance, job) (windows_cpu_time_total{mode="idle"})
  - record: instance:node_cpu_utilisation:rate1m
    expr: 1 - avg by (instance, job) (rate(windows_cpu_time_total{mode="idle"}[1m]))
  # The busy modes cannot be added up: privileged time includes that of interrupts and deferred calls.
  - record: instance:node_cpu:rate:sum
    expr: sum by (instance) (clamp_min(1 - rate(windows_cpu_time_total{mode="idle"}[3m]), 0))
  - record: node_cpu_info
    expr: windows_cpu_info
  # The exporters of OpenShift 4.17 and 4.18 have only the second.
  - record: node_memory_MemTotal_bytes
    expr: windows_memory_physical_total_bytes or windows_cs_physical_memory_bytes
  - record: node_memory_MemAvailable_bytes
    expr: windows_memory_available_bytes
  - record: node_filesystem_size_bytes
    expr: windows_logical_disk_size_bytes
  - record: node_filesystem_avail_bytes
    expr: windows_logical_disk_free_bytes
  - record: node_filesystem_free_bytes
    expr: windows_logical_disk_free_bytes
  # These stay counters: the cluster's own rules take their rate.
  - record: node_network_receive_bytes_total
    expr: windows_net_bytes_received_total
  - record: node_network_transmit_bytes_total
    expr: windows_net_bytes_sent_total

  - record: pod:container_cpu_usage:sum
    expr: |
      sum by (namespace, pod) (
        rate(windows_container_cpu_usage_seconds_total[5m])
        * on (container_id) group_left (namespace, pod)
        group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
      )
  # The console reads a whole pod's memory from the series that has no container label.
  - record: container_memory_working_set_bytes
    expr: |
      sum by (namespace, pod) (
        windows_container_memory_usage_private_working_set_bytes
        * on (container_id) group_left (namespace, pod)
        group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
      )
  # A pod's containers share its interface, and each reports all of that traffic.
  - record: pod_interface_network:container_network_receive_bytes:irate5m
    expr: |
      sum by (namespace, pod) (max by (namespace, pod, interface) (
        irate(windows_container_network_receive_bytes_total[5m])
        * on (container_id) group_left (namespace, pod)
        group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
      ))
  - record: pod_interface_network:container_network_transmit_bytes_total:irate5m
    expr: |
      sum by (namespace, pod) (max by (namespace, pod, interface) (
        irate(windows_container_network_transmit_bytes_total[5m])
        * on (container_id) group_left (namespace, pod)
        group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
      ))

# Each expression drops the pod's labels, so that a change of leader restarts no alert's clock.
- name: winch.rules
  rules:
  - record: winch:hosts_queued:sum
    expr: sum by (pool) (max by (pool, state, reason) (winch_hosts{reason=~"WaitingForSlot|WaitingForCanary"}))

  - alert: WinchHostStuck
    expr: max by (host, pool) (winch_host_state_seconds{condition=~"working|trouble", reason!~"HostKeyMismatch|DownloadingUpdates|InstallingUpdates"})
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: A Windows host has not settled for 30 minutes.
      description: Run `oc winch describe {{ $labels.host }}` for the cause and the fix.
  - alert: WinchHostKeyMismatch
    expr: max by (host, pool) (winch_host_state_seconds{reason="HostKeyMismatch"})
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: A Windows host offers another SSH host key than the pinned one.
      description: Winch sends nothing to {{ $labels.host }}. Either it was rebuilt, or another machine answers at its address.
  - alert: WinchRolloutHalted
    expr: max by (pool) (winch_rollout_halted) == 1
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: The rollout to Windows nodes has stopped itself.
      description: The pool {{ $labels.pool }} waits, because a host did not come back from a change or from Windows' updates. `oc winch status` names it.
  - alert: WinchRolloutStalled
    expr: winch:hosts_queued:sum > 0 and changes(winch:hosts_queued:sum[10m]) == 0
    for: 50m
    labels: {severity: warning}
    annotations:
      summary: The rollout to Windows nodes has not moved for about an hour.
      description: The queue for a turn in the pool {{ $labels.pool }} stays at {{ $value }}. `oc winch status` names the hosts that hold the budget.
  # One minor version of lag already blocks the upgrade from 4.18, 4.20 and 4.22.
  - alert: WinchPayloadOutdated
    expr: max(winch_payload_minor_versions_behind) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The Windows payload is behind the cluster, which can block its next upgrade.
      description: Its kubelet is {{ $value }} minor version(s) older than the API server. Set the payload image to this release's.
  - alert: WinchKubeletOutdated
    expr: max(winch_kubelet_minor_versions_behind) > 0 unless max(winch_payload_minor_versions_behind) > 0
    for: 1d
    labels: {severity: warning}
    annotations:
      summary: A Windows node has been behind the cluster for a day, which can block its next upgrade.
      description: The payload is current, but has not reached every node. `oc winch status` says what each waits for.
  # The comparison with other hosts also catches one that has no record of any update.
  - alert: WinchHostUnpatched
    expr: |
      max by (host, pool) (
        time() - winch_host_last_update_timestamp_seconds > 45 * 86400
        or winch_host_restart_pending == 1
        or winch_host_windows_revision < on (build) group_left max by (build) (winch_host_windows_revision)
      )
    for: 7d
    labels: {severity: warning}
    annotations:
      summary: A Windows host has been left behind on updates for a week.
      description: "{{ $labels.host }} trails the other hosts, awaits a restart, or has had no update for over 45 days. See `oc winch status -o wide`."
  - alert: WinchWebhooksFailing
    expr: |
      sum(rate(apiserver_admission_webhook_fail_open_count{name=~".+[.]windowsmachineconfig[.]openshift[.]io"}[15m])) > 0
      or
      sum(rate(apiserver_admission_webhook_rejection_count{name=~".+[.]windowsmachineconfig[.]openshift[.]io", error_type="calling_webhook_error"}[15m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The API server cannot call Winch's webhooks.
      description: Mistakes in MachineSets, keys and the host list are being admitted. Run `oc winch doctor`.
  - alert: WinchDown
    expr: absent(up{job="winch-metrics"} == 1)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: No replica of Winch answers.
      description: Windows nodes keep running, but none is joined or updated, and the webhooks are dead.
  - alert: WinchCertificateExpiring
    expr: min(winch_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The certificate of Winch's webhooks expires within a week.
      description: It should have been renewed. The webhooks stop working when it expires.
