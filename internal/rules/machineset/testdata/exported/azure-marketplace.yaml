# platform: Azure
# region: centralus
# expect: allow
# why: From an old cluster: the legacy group, removed fields, a bare number for the zone, spot, a marketplace image.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: winspot, namespace: openshift-machine-api}
spec:
  selector:
    matchLabels: {machine.openshift.io/cluster-api-machineset: winspot}
  template:
    metadata:
      creationTimestamp: null
      labels:
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machine-type: worker
        machine.openshift.io/cluster-api-machineset: winspot
        machine.openshift.io/os-id: Windows
    spec:
      metadata:
        labels: {node-role.kubernetes.io/worker: ""}
      providerSpec:
        value:
          apiVersion: azureproviderconfig.openshift.io/v1beta1
          diagnostics: {}
          image: {offer: hardened-server, publisher: example-vendor, resourceID: "", sku: 2022, type: MarketplaceWithPlan, version: latest}
          internalLoadBalancer: ""
          kind: AzureMachineProviderSpec
          location: centralus
          metadata: {creationTimestamp: null}
          natRule: null
          osDisk: {diskSettings: {}, diskSizeGB: 64, managedDisk: {storageAccountType: Premium_LRS}, osType: Windows}
          spotVMOptions: {maxPrice: 0.2}
          sshPrivateKey: ""
          userDataSecret: {name: windows-user-data, namespace: openshift-machine-api}
          vmSize: Standard_NP10s
          zone: 1
