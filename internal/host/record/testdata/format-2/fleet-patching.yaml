# A fleet that is being patched.
apiVersion: v1
kind: ConfigMap
metadata:
  name: winch-fleet
  namespace: openshift-windows-machine-config-operator
  uid: 86964f8a-9706-4d18-9863-f54849a21c76
data:
  agent: 'acaa3b32d729955296fc3cb99b8894676607dcabfbb7f438b09764f11934ce6f'
  agentHalt: ''
  fips: 'false'
  format: '2'
  key: '417e3784859eb1c213c7e2a5a69fd586821c35e9714db1c38bb55efdff67151f'
  kubeletVersion: 'v1.34.3'
  live: 'de349abd63eb4b6f'
  payload: 'b8c575be5c545cfaa277af4cb62315ff09a7b58f24f160fb657a1ed03f9b3eca'
  payloadHalt: ''
  problemMessage: ''
  problemReason: ''
  rollout: '{"revision":"b2ae3d878f23b171","services":{"containerd":"f008eceb","csi-proxy":"fb6c81a9","hybrid-overlay-node":"1538065c","kube-proxy":"23517d31","kubelet":"b7e18146"},"defaults":{"maxUnavailable":"2"},"proved":"b2ae3d878f23b171","provedPayload":"b8c575be5c545cfaa277af4cb62315ff09a7b58f24f160fb657a1ed03f9b3eca","pools":{"cloud":{"revision":"b2ae3d878f23b171/5d6165f5b57b","services":{"containerd":"f008eceb","csi-proxy":"fb6c81a9","hybrid-overlay-node":"1538065c","kube-proxy":"23517d31","kubelet":"b7e18146","pool/settings/kubelet":"aaef21fb"},"proved":"b2ae3d878f23b171/5d6165f5b57b","finishedAt":"2027-01-04T16:29:09.864944602Z"},"default":{"revision":"b2ae3d878f23b171","services":{"containerd":"f008eceb","csi-proxy":"fb6c81a9","hybrid-overlay-node":"1538065c","kube-proxy":"23517d31","kubelet":"b7e18146"},"proved":"b2ae3d878f23b171","finishedAt":"2027-01-04T16:29:08.914248205Z"}},"patching":{"configmap/winch-host-127.2.0.2":{"run":"do2gosg2yg0k","batch":"DH6DRUU3WPYCWEYWQIHKHVO2HT","ids":"5ec00000-0000-4000-8000-320108559699","titles":"\"Cumulative Update for Windows Server (KB5090001)\""},"configmap/winch-host-127.2.0.4":{"run":"do2goshz1co4","batch":"ZRQRVGYOZXMRT5G7HMAV4VOIPA","ids":"5ec00000-0000-4000-8000-320108559699","titles":"\"Cumulative Update for Windows Server (KB5090001)\""},"machine/windows-6zgjq":{"run":"do2goum49xu3","batch":"GPFBUYBUEZ54CTDEBBWLOAHLK5","ids":"5ec00000-0000-4000-8000-320108559699","titles":"\"Cumulative Update for Windows Server (KB5090001)\""}}}'
  upgrading: ''
  version: '0.2.0-dev'
