# platform: GCP
# region: us-central1
# expect: allow
# why: A golden image on the second disk, nulls inside lists, and keys in another letter case.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: demo-x7k2p-windows-f, namespace: openshift-machine-api}
spec:
  selector:
    matchLabels: {machine.openshift.io/cluster-api-machineset: demo-x7k2p-windows-f}
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machine-type: worker
        machine.openshift.io/cluster-api-machineset: demo-x7k2p-windows-f
        machine.openshift.io/os-id: Windows
    spec:
      metadata:
        labels: {node-role.kubernetes.io/worker: ""}
      providerSpec:
        value:
          apiVersion: gcpprovider.openshift.io/v1beta1
          disks:
            - {boot: false, sizeGb: 20, image: ""}
            - {autoDelete: true, boot: true, image: golden-2022-v7, labels: null, sizeGB: 128, type: pd-ssd}
            - null
          gcpMetadata: [null, {key: owner, value: null}]
          kind: GCPMachineProviderSpec
          machineType: t2d-standard-4
          metadata: {creationTimestamp: null}
          preemptible: true
          projectID: 123456789012
          region: us-central1
          serviceAccounts: null
          shieldedInstanceConfig: {}
          userdataSecret: {name: windows-user-data}
          zone: us-central1-f
