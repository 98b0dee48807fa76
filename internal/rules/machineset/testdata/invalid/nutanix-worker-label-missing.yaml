# platform: Nutanix
# expect: warn
# field: spec.template.spec.metadata.labels
# why: The Node would join without the worker role.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: demo-x7k2p-windows
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: demo-x7k2p
spec:
  replicas: 1
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: demo-x7k2p
      machine.openshift.io/cluster-api-machineset: demo-x7k2p-windows
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: demo-x7k2p
        machine.openshift.io/cluster-api-machineset: demo-x7k2p-windows
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machine-type: worker
        machine.openshift.io/os-id: Windows
    spec:
      metadata: {}
      providerSpec:
        value:
          apiVersion: machine.openshift.io/v1
          kind: NutanixMachineProviderConfig
          cluster:
            type: uuid
            uuid: 00000000-0000-4000-8000-000000000001
          image:
            type: name
            name: windows-server-2022
          subnets:
          - type: uuid
            uuid: 00000000-0000-4000-8000-000000000002
          vcpuSockets: 2
          vcpusPerSocket: 2
          memorySize: 16Gi
          systemDiskSize: 150Gi
          credentialsSecret:
            name: nutanix-credentials
          userDataSecret:
            name: windows-user-data
