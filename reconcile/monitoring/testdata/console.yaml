# What the OpenShift console would read from a node.
rule_files: [../rules.yaml]
evaluation_interval: 30s
tests:
- name: a node whose two cores are each a quarter busy
  interval: 30s
  input_series:
  - {series: 'windows_cpu_time_total{instance="win",core="0,0",mode="idle"}', values: 0+22.5x20}
  - {series: 'windows_cpu_time_total{instance="win",core="0,1",mode="idle"}', values: 0+22.5x20}
  - {series: 'windows_cpu_time_total{instance="win",core="0,0",mode="privileged"}', values: 0+7.5x20}
  - {series: 'windows_cpu_time_total{instance="win",core="0,1",mode="privileged"}', values: 0+7.5x20}
  - {series: 'windows_cpu_time_total{instance="win",core="0,0",mode="interrupt"}', values: 0+3x20}
  - {series: 'windows_cpu_info{instance="win"}', values: 1x20}
  - {series: 'windows_memory_physical_total_bytes{instance="win"}', values: 800x20}
  - {series: 'windows_cs_physical_memory_bytes{instance="old"}', values: 600x20}
  - {series: 'windows_memory_available_bytes{instance="win"}', values: 300x20}
  - {series: 'windows_logical_disk_size_bytes{instance="win",volume="C:"}', values: 900x20}
  - {series: 'windows_logical_disk_free_bytes{instance="win",volume="C:"}', values: 400x20}
  - {series: 'windows_net_bytes_received_total{instance="win"}', values: 0+3000x20}
  - {series: 'windows_net_bytes_sent_total{instance="win"}', values: 0+600x20}
  promql_expr_test:
  - expr: instance:node_num_cpu:sum
    eval_time: 10m
    exp_samples: [{labels: 'instance:node_num_cpu:sum{instance="win"}', value: 2}]
  - expr: instance:node_cpu_utilisation:rate1m
    eval_time: 10m
    exp_samples: [{labels: 'instance:node_cpu_utilisation:rate1m{instance="win"}', value: 0.25}]
  - expr: instance:node_cpu:rate:sum
    eval_time: 10m
    exp_samples: [{labels: 'instance:node_cpu:rate:sum{instance="win"}', value: 0.5}]
  - expr: node_cpu_info
    eval_time: 10m
    exp_samples: [{labels: 'node_cpu_info{instance="win"}', value: 1}]
  - expr: node_memory_MemTotal_bytes
    eval_time: 10m
    exp_samples: [{labels: 'node_memory_MemTotal_bytes{instance="win"}', value: 800}, {labels: 'node_memory_MemTotal_bytes{instance="old"}', value: 600}]
  - expr: node_memory_MemAvailable_bytes
    eval_time: 10m
    exp_samples: [{labels: 'node_memory_MemAvailable_bytes{instance="win"}', value: 300}]
  - expr: node_filesystem_size_bytes
    eval_time: 10m
    exp_samples: [{labels: 'node_filesystem_size_bytes{instance="win",volume="C:"}', value: 900}]
  - expr: node_filesystem_avail_bytes
    eval_time: 10m
    exp_samples: [{labels: 'node_filesystem_avail_bytes{instance="win",volume="C:"}', value: 400}]
  - expr: node_filesystem_free_bytes
    eval_time: 10m
    exp_samples: [{labels: 'node_filesystem_free_bytes{instance="win",volume="C:"}', value: 400}]
  - expr: rate(node_network_receive_bytes_total[3m])
    eval_time: 10m
    exp_samples: [{labels: '{instance="win"}', value: 100}]
  - expr: rate(node_network_transmit_bytes_total[3m])
    eval_time: 10m
    exp_samples: [{labels: '{instance="win"}', value: 20}]

- name: a pod of two containers, while kube-state-metrics has two replicas and another pod has yet to start
  interval: 30s
  input_series:
  - {series: 'kube_pod_container_info{container_id="a",container="a",namespace="shop",pod="web",instance="1"}', values: 1x20}
  - {series: 'kube_pod_container_info{container_id="a",container="a",namespace="shop",pod="web",instance="2"}', values: 1x20}
  - {series: 'windows_container_cpu_usage_seconds_total{container_id="a",namespace="kube-system"}', values: 0+7.5x20}
  - {series: 'windows_container_memory_usage_private_working_set_bytes{container_id="a",namespace="kube-system"}', values: 50x20}
  - {series: 'windows_container_network_receive_bytes_total{container_id="a",namespace="kube-system",interface="e"}', values: 0+300x20}
  - {series: 'windows_container_network_transmit_bytes_total{container_id="a",namespace="kube-system",interface="e"}', values: 0+60x20}
  - {series: 'kube_pod_container_info{container_id="b",container="b",namespace="shop",pod="web",instance="1"}', values: 1x20}
  - {series: 'kube_pod_container_info{container_id="b",container="b",namespace="shop",pod="web",instance="2"}', values: 1x20}
  - {series: 'windows_container_cpu_usage_seconds_total{container_id="b",namespace="kube-system"}', values: 0+7.5x20}
  - {series: 'windows_container_memory_usage_private_working_set_bytes{container_id="b",namespace="kube-system"}', values: 50x20}
  - {series: 'windows_container_network_receive_bytes_total{container_id="b",namespace="kube-system",interface="e"}', values: 0+300x20}
  - {series: 'windows_container_network_transmit_bytes_total{container_id="b",namespace="kube-system",interface="e"}', values: 0+60x20}
  - {series: 'kube_pod_container_info{container="c",namespace="shop",pod="pending"}', values: 1x20}
  promql_expr_test:
  - expr: pod:container_cpu_usage:sum
    eval_time: 10m
    exp_samples: [{labels: 'pod:container_cpu_usage:sum{namespace="shop",pod="web"}', value: 0.5}]
  - expr: container_memory_working_set_bytes{container=""}
    eval_time: 10m
    exp_samples: [{labels: 'container_memory_working_set_bytes{namespace="shop",pod="web"}', value: 100}]
  - expr: pod_interface_network:container_network_receive_bytes:irate5m
    eval_time: 10m
    exp_samples: [{labels: 'pod_interface_network:container_network_receive_bytes:irate5m{namespace="shop",pod="web"}', value: 10}]
  - expr: pod_interface_network:container_network_transmit_bytes_total:irate5m
    eval_time: 10m
    exp_samples: [{labels: 'pod_interface_network:container_network_transmit_bytes_total:irate5m{namespace="shop",pod="web"}', value: 2}]
