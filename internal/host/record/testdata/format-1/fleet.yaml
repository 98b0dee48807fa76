# A paused fleet whose rollout is halted.
apiVersion: v1
kind: ConfigMap
metadata:
  name: winch-fleet
  namespace: openshift-windows-machine-config-operator
  uid: 1aa3437a-20ee-4a4f-8267-9f98328093cd
  annotations:
    windowsmachineconfig.openshift.io/paused: 'true'
data:
  agent: '2212090e52b2a1fb9450f0b599ac3f40bbf4dd979824a5181e790a4b05f035fb'
  format: '1'
  payloadHalt: 'The rollout is halted: machine/win-ljgmn went away while it was being upgraded. It goes on once a host becomes Ready on this payload. Or put the previous payload back, or run `oc annotate -n openshift-windows-machine-config-operator configmap/winch-fleet windowsmachineconfig.openshift.io/resume=`.'
  agentHalt: ''
  key: '5969a1669dac7ba9e9413c1c454a5386be0b1f9757f8d07510ab4c2a0458c5d8'
  kubeletVersion: 'v1.34.3'
  payload: 'd325b8a2a4f6a06963a1108b5827314752ebdf7983e3c4386a4dc9e750ce6e4e'
  problemMessage: ''
  problemReason: ''
  upgrading: ''
  version: '0.2.0-sandbox'
