# A Machine whose new kubelet does not start.
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: win-ljgmn
  namespace: openshift-machine-api
  uid: ce3f5052-7349-4be9-95be-05964c33cf12
  labels:
    machine.openshift.io/os-id: 'Windows'
  annotations:
    windowsmachineconfig.openshift.io/memory: '{"format":1,"uid":"ce3f5052-7349-4be9-95be-05964c33cf12","address":"127.1.0.1","node":"ip-127-1-0-1.us-east-2.compute.internal","names":["ec2amaz-f010001"],"addresses":["127.1.0.1"],"applied":{"spec":"b51cf2ab9edb206bd38838ec0529121e","payload":"4f338b5626f0160003af1cc22edb3a708264a07b7af2654b09305a40a82911f3","agent":"2212090e52b2a1fb9450f0b599ac3f40bbf4dd979824a5181e790a4b05f035fb","key":"5969a1669dac7ba9e9413c1c454a5386be0b1f9757f8d07510ab4c2a0458c5d8","version":"0.1.0-736b2d6"},"slot":true,"cordoned":true,"reasonSince":"2027-01-02T10:02:41Z","history":[{"state":"Provisioning","since":"2027-01-02T10:02:27.06Z"},{"state":"Configuring","since":"2027-01-02T10:02:27.545Z"},{"state":"Rebooting","since":"2027-01-02T10:02:28.75Z"},{"state":"Configuring","since":"2027-01-02T10:02:28.992Z"},{"state":"Ready","since":"2027-01-02T10:02:29.481Z"},{"state":"Configuring","since":"2027-01-02T10:02:32.799Z"},{"state":"Ready","since":"2027-01-02T10:02:33.129Z"},{"state":"Configuring","since":"2027-01-02T10:02:34.816Z"},{"state":"Ready","since":"2027-01-02T10:02:35.586Z"},{"state":"Configuring","since":"2027-01-02T10:02:40.845Z"}]}'
    windowsmachineconfig.openshift.io/ssh-host-key: 'AAAAC3NzaC1lZDI1NTE5AAAAIBrxuyxbg9RnY+AgbvUCfHR/cZlZxdFAjWRp49uUffU/'
    windowsmachineconfig.openshift.io/state: 'Configuring'
    windowsmachineconfig.openshift.io/state-message: 'could not start kubelet: service kubelet: the process terminated unexpectedly: read its log under C:\var\log'
    windowsmachineconfig.openshift.io/state-reason: 'ServiceFailed'
    windowsmachineconfig.openshift.io/state-since: '2027-01-02T10:02:40Z'
