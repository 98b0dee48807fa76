# platform: VSphere
# expect: warn
# field: metadata.name
# why: Over the documented 9 characters, but not certain to fail.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: windows-pool
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: demo-x7k2p
spec:
  replicas: 1
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: demo-x7k2p
      machine.openshift.io/cluster-api-machineset: windows-pool
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: demo-x7k2p
        machine.openshift.io/cluster-api-machineset: windows-pool
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machine-type: worker
        machine.openshift.io/os-id: Windows
    spec:
      metadata:
        labels:
          node-role.kubernetes.io/worker: ''
      providerSpec:
        value:
          apiVersion: machine.openshift.io/v1beta1
          kind: VSphereMachineProviderSpec
          template: templates/windows-server-2022
          numCPUs: 4
          numCoresPerSocket: 2
          memoryMiB: 16384
          diskGiB: 150
          network:
            devices:
            - networkName: cluster-net
          workspace:
            server: vcenter.example.com
            datacenter: dc1
            datastore: /dc1/datastore/ds1
            folder: /dc1/vm/demo-x7k2p
            resourcePool: /dc1/host/cluster1/Resources
          credentialsSecret:
            name: vsphere-cloud-credentials
          userDataSecret:
            name: windows-user-data
