# A listed host that is paused.
apiVersion: v1
kind: ConfigMap
metadata:
  name: winch-host-byoh-1.sandbox.test
  namespace: openshift-windows-machine-config-operator
  uid: 03753ea8-3539-4938-b9f1-16f0ec8f35ae
  labels:
    windowsmachineconfig.openshift.io/record: 'true'
  annotations:
    windowsmachineconfig.openshift.io/memory: '{"format":1,"uid":"03753ea8-3539-4938-b9f1-16f0ec8f35ae","address":"127.2.0.1","node":"byoh-1","names":["byoh-1"],"addresses":["127.2.0.1"],"applied":{"spec":"bde64b9c5340e0c551cb2fe089327431","payload":"4f338b5626f0160003af1cc22edb3a708264a07b7af2654b09305a40a82911f3","agent":"b4004eddf21b5a2744fd66c9fdfd1efccff989f684bfd8807189b7aabef11bef","key":"5969a1669dac7ba9e9413c1c454a5386be0b1f9757f8d07510ab4c2a0458c5d8","version":"0.1.0-736b2d6"},"history":[{"state":"Provisioning","since":"2027-01-02T10:02:29.372Z"},{"state":"Configuring","since":"2027-01-02T10:02:29.456Z"},{"state":"Rebooting","since":"2027-01-02T10:02:30.071Z"},{"state":"Configuring","since":"2027-01-02T10:02:30.12Z"},{"state":"Ready","since":"2027-01-02T10:02:30.406Z"},{"state":"Configuring","since":"2027-01-02T10:02:32.798Z"},{"state":"Ready","since":"2027-01-02T10:02:33.173Z"},{"state":"Configuring","since":"2027-01-02T10:02:34.757Z"},{"state":"Ready","since":"2027-01-02T10:02:35.561Z"}]}'
    windowsmachineconfig.openshift.io/paused: 'true'
    windowsmachineconfig.openshift.io/ssh-host-key: 'AAAAC3NzaC1lZDI1NTE5AAAAICGNhZZ9kNReMMETrH9t0gbo0HsSqLzEn8QXq44PmvFs'
    windowsmachineconfig.openshift.io/state: 'Ready'
    windowsmachineconfig.openshift.io/state-message: 'The host is paused. To go on, run `oc annotate --overwrite -n openshift-windows-machine-config-operator configmap/winch-host-byoh-1.sandbox.test windowsmachineconfig.openshift.io/paused-`.'
    windowsmachineconfig.openshift.io/state-reason: 'Paused'
    windowsmachineconfig.openshift.io/state-since: '2027-01-02T10:02:35Z'
data:
  address: '127.2.0.1'
  entry: 'byoh-1.sandbox.test'
  port: '0'
  standing: 'Listed'
  troubleMessage: ''
  troubleReason: ''
  username: 'Administrator'
