# platform: AWS
# region: us-east-2
# expect: deny
# field: spec.template.spec.providerSpec.value.userDataSecret
# why: worker-user-data is Ignition, so SSH is never set up on the VM.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: demo-x7k2p-windows-us-east-2a
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: demo-x7k2p
spec:
  replicas: 1
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: demo-x7k2p
      machine.openshift.io/cluster-api-machineset: demo-x7k2p-windows-us-east-2a
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: demo-x7k2p
        machine.openshift.io/cluster-api-machineset: demo-x7k2p-windows-us-east-2a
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
          kind: AWSMachineProviderConfig
          ami:
            id: ami-0123456789abcdef0
          instanceType: m6i.xlarge
          placement:
            region: us-east-2
            availabilityZone: us-east-2a
          subnet:
            filters:
            - name: tag:Name
              values:
              - demo-x7k2p-subnet-private-us-east-2a
          securityGroups:
          - filters:
            - name: tag:Name
              values:
              - demo-x7k2p-node
          iamInstanceProfile:
            id: demo-x7k2p-worker-profile
          deviceIndex: 0
          blockDevices:
          - ebs:
              volumeType: gp3
              volumeSize: 150
              encrypted: true
          tags:
          - name: kubernetes.io/cluster/demo-x7k2p
            value: owned
          credentialsSecret:
            name: aws-cloud-credentials
          userDataSecret:
            name: worker-user-data
