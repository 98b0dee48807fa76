# A Machine in its turn for an update.
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: windows-kh69l
  namespace: openshift-machine-api
  uid: 2076678d-8715-4134-8aae-9bb2147fea91
  labels:
    machine.openshift.io/os-id: 'Windows'
    windowsmachineconfig.openshift.io/disrupted: 'true'
  annotations:
    windowsmachineconfig.openshift.io/memory: '{"format":2,"uid":"2076678d-8715-4134-8aae-9bb2147fea91","address":"127.1.0.4","node":"ip-127-1-0-4.us-east-2.compute.internal","names":["ec2amaz-f010004"],"addresses":["127.1.0.4"],"windows":{"build":20348,"revision":2700,"lastUpdate":"2026-12-25T16:29:06Z","restartPending":true},"bootID":"2YEJA4DSE2GWQ4AQA6YCGRDOWR","revision":"b2ae3d878f23b171/5d6165f5b57b","disruption":{"phase":"Proving","patch":"VNSKTKXEJ7RLBHSBPE6O66BIGQ","slot":true,"since":"2027-01-04T16:29:35.427290903Z","hadNode":true,"heartbeat":"2027-01-04T16:29:09Z"},"patch":{"run":"do2gose8j9m6","unproved":"VNSKTKXEJ7RLBHSBPE6O66BIGQ"},"updates":[{"id":"5ec00000-0000-4000-8000-320108559699","title":"Cumulative Update for Windows Server (KB5090001)"}],"services":{"containerd":"f008eceb","csi-proxy":"fb6c81a9","hybrid-overlay-node":"1538065c","kube-proxy":"23517d31","kubelet":"b7e18146","pool/settings/kubelet":"aaef21fb"},"probeImage":"mcr.microsoft.com/oss/kubernetes/pause:3.9","applied":{"spec":"e685ddd716cd6faf","payload":"b8c575be5c545cfaa277af4cb62315ff09a7b58f24f160fb657a1ed03f9b3eca","live":"de349abd63eb4b6f","agent":"acaa3b32d729955296fc3cb99b8894676607dcabfbb7f438b09764f11934ce6f","key":"417e3784859eb1c213c7e2a5a69fd586821c35e9714db1c38bb55efdff67151f","version":"0.2.0-dev"},"marks":{"node":"cd197d8a-ad9e-4f94-99a3-a6a6901bdcab","labels":{"node-role.kubernetes.io/worker":"","team":"shop"}},"pool":{"name":"cloud","declared":true,"labels":["windowsmachineconfig.openshift.io/pool"]},"joinKey":"417e3784859eb1c213c7e2a5a69fd586821c35e9714db1c38bb55efdff67151f","reasonSince":"2027-01-04T16:29:35Z","history":[{"state":"Provisioning","since":"2027-01-04T16:29:06.479Z","reason":"Connecting"},{"state":"Configuring","since":"2027-01-04T16:29:06.589Z","reason":"Applying"},{"state":"Rebooting","since":"2027-01-04T16:29:07.718Z","reason":"Restarting"},{"state":"Configuring","since":"2027-01-04T16:29:08.543Z","reason":"Applying"},{"state":"Ready","since":"2027-01-04T16:29:10.029Z","reason":"RolloutHalted"},{"state":"Configuring","since":"2027-01-04T16:29:35.079Z","reason":"Draining"},{"state":"Rebooting","since":"2027-01-04T16:29:35.614Z","reason":"Restarting"}]}'
    windowsmachineconfig.openshift.io/patch: ''
    windowsmachineconfig.openshift.io/ssh-host-key: 'AAAAC3NzaC1lZDI1NTE5AAAAIGRTFtIogfqXAFYapk3hgsIUeD43fwDl3qED8Q0KpVRV'
    windowsmachineconfig.openshift.io/state: 'Rebooting'
    windowsmachineconfig.openshift.io/state-message: 'Waiting for the host to come back from a restart. If this lasts, look at its console.'
    windowsmachineconfig.openshift.io/state-reason: 'Restarting'
    windowsmachineconfig.openshift.io/state-since: '2027-01-04T16:29:35Z'
