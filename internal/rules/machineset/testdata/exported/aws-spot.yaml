# platform: AWS
# region: us-east-2
# expect: allow
# why: A Linux worker's export, edited for Windows: server fields, nulls, empty objects, spot pricing, a Local Zone.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  annotations:
    capacity.cluster-autoscaler.kubernetes.io/labels: kubernetes.io/arch=amd64, kubernetes.io/os=windows
    machine.openshift.io/GPU: "0"
    machine.openshift.io/cluster-api-autoscaler-node-group-min-size: "0"
    machine.openshift.io/memoryMb: "16384"
  creationTimestamp: "2025-03-04T10:11:12Z"
  generation: 7
  name: demo-x7k2p-windows-spot
  namespace: openshift-machine-api
  resourceVersion: "918273"
  uid: 6f1c2b1e-0000-4000-8000-000000000001
spec:
  authoritativeAPI: MachineAPI
  replicas: 0
  selector:
    matchLabels: {machine.openshift.io/cluster-api-machineset: demo-x7k2p-windows-spot}
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: demo-x7k2p
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machine-type: worker
        machine.openshift.io/cluster-api-machineset: demo-x7k2p-windows-spot
        machine.openshift.io/os-id: Windows
        windowsmachineconfig.openshift.io/ignore: "false"
    spec:
      lifecycleHooks: {}
      metadata:
        labels: {node-role.kubernetes.io/worker: ""}
      providerSpec:
        value:
          ami: {id: ami-0123456789abcdef0}
          apiVersion: awsproviderconfig.openshift.io/v1beta1
          blockDevices:
            - ebs: {encrypted: true, iops: 0, kmsKey: {arn: ""}, volumeSize: 120, volumeType: gp3}
            - {deviceName: xvdf, ebs: {volumeSize: 10}}
          capacityReservationId: ""
          credentialsSecret: {name: aws-cloud-credentials}
          deviceIndex: 0
          instanceType: g4dn.xlarge
          kind: AWSMachineProviderConfig
          loadBalancers: null
          metadata: {creationTimestamp: null}
          metadataServiceOptions: {}
          placement: {availabilityZone: us-east-2-chi-1a, region: us-east-2}
          publicIp: null
          spotMarketOptions: {maxPrice: "0.25"}
          subnet:
            filters: [{name: "tag:Name", values: [demo-x7k2p-private]}]
          userDataSecret: {name: windows-user-data, namespace: openshift-machine-api}
status: {availableReplicas: 2, observedGeneration: 7, readyReplicas: 2, replicas: 2}
