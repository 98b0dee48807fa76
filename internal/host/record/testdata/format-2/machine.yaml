# A Machine that restarts in its turn for a revision.
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: windows-psl25
  namespace: openshift-machine-api
  uid: fbac0f40-61e7-4278-9e81-4b72483ad75a
  labels:
    machine.openshift.io/os-id: 'Windows'
    windowsmachineconfig.openshift.io/disrupted: 'true'
  annotations:
    windowsmachineconfig.openshift.io/memory: '{"format":2,"uid":"fbac0f40-61e7-4278-9e81-4b72483ad75a","address":"127.1.0.2","node":"ip-127-1-0-2.us-east-2.compute.internal","names":["ec2amaz-f010002"],"addresses":["127.1.0.2"],"windows":{"build":20348,"revision":2700,"lastUpdate":"2026-12-25T16:23:58Z","restartPending":true},"bootID":"AVZNIK5SAFHXIMVWSHZH6Q6AEL","revision":"d7899f036745010b/5d6165f5b57b","disruption":{"phase":"Proving","revision":"d7899f036745010b/5d6165f5b57b","slot":true,"since":"2027-01-04T16:24:02.337668032Z","hadNode":true,"heartbeat":"2027-01-04T16:23:46Z"},"services":{"containerd":"f008eceb","csi-proxy":"fb6c81a9","hybrid-overlay-node":"f315cf85","kube-proxy":"beda0c8d","kubelet":"4e421685","pool/settings/kubelet":"aaef21fb"},"probeImage":"mcr.microsoft.com/oss/kubernetes/pause:3.9","applied":{"spec":"eceb2c0ec64e6a5b","payload":"e57fae521cfdc64ca41575ea380d5f452579948b05e0bad28af9c8f5e39859c0","live":"3ed2a6afee541409","agent":"66f4bf6eec805334e160bb77c9a3825b328d38273e0972b172c388103885bf49","key":"ac2387bc957e2495a2d4ba4dbde778371c80610e1a7c9c3c7735c2a24bc211db","version":"0.2.0-sandbox"},"pending":["install the Containers feature"],"marks":{"node":"48283fe7-e53e-4b21-9899-2aae4452a6a5","labels":{"node-role.kubernetes.io/worker":"","team":"shop"}},"pool":{"name":"cloud","declared":true,"labels":["windowsmachineconfig.openshift.io/pool"]},"joinKey":"29d2e64d1575a6b469ae3b6428ed1cf501060cb143160945e011210e2aa503dc","reasonSince":"2027-01-04T16:24:02Z","history":[{"state":"Rebooting","since":"2027-01-04T16:23:19.233Z","reason":"Restarting"},{"state":"Configuring","since":"2027-01-04T16:23:20.283Z","reason":"Applying"},{"state":"Ready","since":"2027-01-04T16:23:22.021Z","reason":"PoolMissing"},{"state":"Configuring","since":"2027-01-04T16:23:32.178Z","reason":"NodeMissing"},{"state":"Ready","since":"2027-01-04T16:23:33.652Z","reason":"WaitingForSlot"},{"state":"Configuring","since":"2027-01-04T16:23:35.535Z","reason":"Draining"},{"state":"Ready","since":"2027-01-04T16:23:37.048Z","reason":"Unreachable"},{"state":"Configuring","since":"2027-01-04T16:23:45.784Z","reason":"KeyMissing"},{"state":"Ready","since":"2027-01-04T16:23:49.064Z","reason":"HostKeyMismatch"},{"state":"Provisioning","since":"2027-01-04T16:24:00.895Z","reason":"Connecting"},{"state":"Configuring","since":"2027-01-04T16:24:01.408Z","reason":"Applying"},{"state":"Rebooting","since":"2027-01-04T16:24:02.502Z","reason":"Restarting"}]}'
    windowsmachineconfig.openshift.io/ssh-host-key: 'AAAAC3NzaC1lZDI1NTE5AAAAIJr1cflGi7WC5qWuj4bui5VTlpqixGbi2wQc87jJ58zh'
    windowsmachineconfig.openshift.io/state: 'Rebooting'
    windowsmachineconfig.openshift.io/state-message: 'Waiting for the host to come back from a restart.'
    windowsmachineconfig.openshift.io/state-reason: 'Restarting'
    windowsmachineconfig.openshift.io/state-since: '2027-01-04T16:24:02Z'
