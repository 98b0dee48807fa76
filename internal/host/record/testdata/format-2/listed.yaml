# A listed host, Rebooting for Restarting.
apiVersion: v1
kind: ConfigMap
metadata:
  name: winch-host-127.2.0.1
  namespace: openshift-windows-machine-config-operator
  uid: 67010003-ccec-4919-bcaf-cc98e5869801
  labels:
    windowsmachineconfig.openshift.io/record: 'true'
  annotations:
    windowsmachineconfig.openshift.io/memory: '{"format":2,"uid":"67010003-ccec-4919-bcaf-cc98e5869801","address":"127.2.0.1","node":"byoh-1","names":["byoh-1"],"addresses":["127.2.0.1"],"windows":{"build":20348,"revision":2700,"lastUpdate":"2026-12-25T16:29:01Z","restartPending":true},"bootID":"DWVFGLB7X5NWMBSEUHBHQ5OARA","revision":"b2ae3d878f23b171","disruption":{"phase":"Proving","patch":"BU4KXVX7XIZPIFJFEBFQBRVK63","slot":true,"since":"2027-01-04T16:29:16.781979037Z","hadNode":true,"heartbeat":"2027-01-04T16:29:08Z"},"patch":{"run":"do2goseqyy1l","unproved":"BU4KXVX7XIZPIFJFEBFQBRVK63"},"updates":[{"id":"5ec00000-0000-4000-8000-320108559699","title":"Cumulative Update for Windows Server (KB5090001)"}],"services":{"containerd":"f008eceb","csi-proxy":"fb6c81a9","hybrid-overlay-node":"1538065c","kube-proxy":"23517d31","kubelet":"b7e18146"},"probeImage":"mcr.microsoft.com/oss/kubernetes/pause:3.9","applied":{"spec":"ddf7d09f5cfcdb46","payload":"b8c575be5c545cfaa277af4cb62315ff09a7b58f24f160fb657a1ed03f9b3eca","live":"de349abd63eb4b6f","agent":"acaa3b32d729955296fc3cb99b8894676607dcabfbb7f438b09764f11934ce6f","key":"417e3784859eb1c213c7e2a5a69fd586821c35e9714db1c38bb55efdff67151f","version":"0.2.0-dev"},"marks":{"node":"95aaa0b3-34fd-4b35-a737-cd192b50487c","labels":{"node-role.kubernetes.io/worker":"","team":"shop"}},"pool":{"name":"default","labels":["windowsmachineconfig.openshift.io/pool"]},"joinKey":"417e3784859eb1c213c7e2a5a69fd586821c35e9714db1c38bb55efdff67151f","reasonSince":"2027-01-04T16:29:18Z","history":[{"state":"Provisioning","since":"2027-01-04T16:29:05.701Z","reason":"Connecting"},{"state":"Configuring","since":"2027-01-04T16:29:05.782Z","reason":"Applying"},{"state":"Rebooting","since":"2027-01-04T16:29:07.122Z","reason":"Restarting"},{"state":"Configuring","since":"2027-01-04T16:29:08.012Z","reason":"Applying"},{"state":"Ready","since":"2027-01-04T16:29:08.914Z","reason":"UpToDate"},{"state":"Configuring","since":"2027-01-04T16:29:13.846Z","reason":"DrainBlocked"},{"state":"Rebooting","since":"2027-01-04T16:29:18.697Z","reason":"Restarting"}]}'
    windowsmachineconfig.openshift.io/patch: ''
    windowsmachineconfig.openshift.io/ssh-host-key: 'AAAAC3NzaC1lZDI1NTE5AAAAIECS1pCdoaeVCEesqwXrAbyKGBmDbFxCTyb/FE7dShQE'
    windowsmachineconfig.openshift.io/state: 'Rebooting'
    windowsmachineconfig.openshift.io/state-message: 'Waiting for the host to come back from a restart. If this lasts, look at its console.'
    windowsmachineconfig.openshift.io/state-reason: 'Restarting'
    windowsmachineconfig.openshift.io/state-since: '2027-01-04T16:29:18Z'
data:
  address: '127.2.0.1'
  entry: '127.2.0.1'
  port: '0'
  standing: 'Listed'
  troubleMessage: ''
  troubleReason: ''
  username: 'Administrator'
