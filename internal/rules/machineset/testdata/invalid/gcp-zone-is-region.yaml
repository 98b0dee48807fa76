# platform: GCP
# region: us-central1
# expect: deny
# field: spec.template.spec.providerSpec.value.zone
# why: A region name is not a zone, though it passes the Machine API prefix test.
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
      metadata:
        labels:
          node-role.kubernetes.io/worker: ''
      providerSpec:
        value:
          apiVersion: machine.openshift.io/v1beta1
          kind: GCPMachineProviderSpec
          projectID: example-project
          region: us-central1
          zone: us-central1
          machineType: n2-standard-4
          disks:
          - boot: true
            autoDelete: true
            image: projects/windows-cloud/global/images/family/windows-2022-core
            type: pd-balanced
            sizeGb: 150
          networkInterfaces:
          - network: demo-x7k2p-network
            subnetwork: demo-x7k2p-worker-subnet
          serviceAccounts:
          - email: demo-x7k2p-w@example-project.iam.gserviceaccount.com
            scopes:
            - https://www.googleapis.com/auth/cloud-platform
          tags:
          - demo-x7k2p-worker
          canIPForward: false
          deletionProtection: false
          credentialsSecret:
            name: gcp-cloud-credentials
          userDataSecret:
            name: windows-user-data
