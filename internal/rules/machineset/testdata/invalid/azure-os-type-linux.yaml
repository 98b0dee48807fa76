# platform: Azure
# region: centralus
# expect: deny
# field: spec.template.spec.providerSpec.value.osDisk.osType
# why: The provider would build a Linux OS profile and never run the Windows user data.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: winpool
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: demo-x7k2p
spec:
  replicas: 1
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: demo-x7k2p
      machine.openshift.io/cluster-api-machineset: winpool
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: demo-x7k2p
        machine.openshift.io/cluster-api-machineset: winpool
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
          kind: AzureMachineProviderSpec
          location: centralus
          zone: '2'
          vmSize: Standard_D4s_v5
          image:
            publisher: MicrosoftWindowsServer
            offer: WindowsServer
            sku: 2022-datacenter
            version: latest
            resourceID: ''
          osDisk:
            osType: Linux
            diskSizeGB: 160
            managedDisk:
              storageAccountType: Premium_LRS
          resourceGroup: demo-x7k2p-rg
          networkResourceGroup: demo-x7k2p-rg
          vnet: demo-x7k2p-vnet
          subnet: demo-x7k2p-worker-subnet
          publicIP: false
          publicLoadBalancer: demo-x7k2p
          credentialsSecret:
            name: azure-cloud-credentials
            namespace: openshift-machine-api
          userDataSecret:
            name: windows-user-data
