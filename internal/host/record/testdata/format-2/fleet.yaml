# A fleet whose rollout is halted.
apiVersion: v1
kind: ConfigMap
metadata:
  name: winch-fleet
  namespace: openshift-windows-machine-config-operator
  uid: 7d210dd2-37d9-4fe3-b68a-8cfc3706d810
data:
  agent: '66f4bf6eec805334e160bb77c9a3825b328d38273e0972b172c388103885bf49'
  agentHalt: ''
  fips: 'false'
  format: '2'
  key: '9e8d1816eb01c102f2bab398b789c429aeed20adf1f333ded2e1f59f280f8283'
  kubeletVersion: 'v1.34.3'
  live: 'd337a579576b2598'
  payload: 'e57fae521cfdc64ca41575ea380d5f452579948b05e0bad28af9c8f5e39859c0'
  payloadHalt: 'The rollout is halted. Undo the change, or run `oc winch resume` to try it on one node again. ip-127-1-0-5.us-east-2.compute.internal failed on the new settings of the pool cloud. the setup step fails ended with exit code 7: mend its script. Its output is not kept; Start-Transcript keeps it on the host'
  problemMessage: ''
  problemReason: ''
  rollout: '{"revision":"d7899f036745010b","services":{"containerd":"f008eceb","csi-proxy":"fb6c81a9","hybrid-overlay-node":"f315cf85","kube-proxy":"beda0c8d","kubelet":"4e421685"},"defaults":{"maxUnavailable":"2"},"proved":"d7899f036745010b","provedPayload":"e57fae521cfdc64ca41575ea380d5f452579948b05e0bad28af9c8f5e39859c0","pools":{"cloud":{"revision":"d7899f036745010b/508205118681","services":{"containerd":"f008eceb","csi-proxy":"fb6c81a9","hybrid-overlay-node":"f315cf85","kube-proxy":"beda0c8d","kubelet":"4e421685","pool/settings/kubelet":"e0e3e006","pool/setup/fails":"9c56e8c4"},"proved":"d7899f036745010b/278a8f99200f","finishedAt":"2027-01-04T16:24:00.21980671Z"},"default":{"revision":"d7899f036745010b","services":{"containerd":"f008eceb","csi-proxy":"fb6c81a9","hybrid-overlay-node":"f315cf85","kube-proxy":"beda0c8d","kubelet":"4e421685"},"proved":"d7899f036745010b","finishedAt":"2027-01-04T16:24:00.21980671Z"}},"halts":[{"pool":"cloud","revision":"d7899f036745010b/508205118681","own":true,"message":"The rollout is halted. Undo the change, or run `oc winch resume` to try it on one node again. ip-127-1-0-5.us-east-2.compute.internal failed on the new settings of the pool cloud. the setup step fails ended with exit code 7: mend its script. Its output is not kept; Start-Transcript keeps it on the host"}]}'
  upgrading: ''
  version: '0.2.0-sandbox'
