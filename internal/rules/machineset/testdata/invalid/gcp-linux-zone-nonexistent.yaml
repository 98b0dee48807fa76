# platform: GCP
# region: us-central1
# expect: deny
# field: spec.template.spec.providerSpec.value.zone
# why: The zone rules hold for every MachineSet. A copied Linux worker set in a zone that does not exist hangs the same way.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: demo-x7k2p-worker-d
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: demo-x7k2p
spec:
  replicas: 1
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: demo-x7k2p
      machine.openshift.io/cluster-api-machineset: demo-x7k2p-worker-d
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: demo-x7k2p
        machine.openshift.io/cluster-api-machineset: demo-x7k2p-worker-d
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machine-type: worker
    spec:
      metadata: {}
      providerSpec:
        value:
          apiVersion: machine.openshift.io/v1beta1
          kind: GCPMachineProviderSpec
          projectID: example-project
          region: us-central1
          zone: us-central1-d
          machineType: n2-standard-4
          disks:
          - boot: true
            autoDelete: true
            image: projects/rhcos-cloud/global/images/rhcos-9-6-20250826-1-gcp-x86-64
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
            name: worker-user-data
