{{- $userData := "worker-user-data" }}{{ if .Windows }}{{ $userData = "windows-user-data" }}{{ end -}}
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: {{ json .Name }}
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: {{ infrastructure }}
spec:
  replicas: {{ .Replicas }}
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: {{ infrastructure }}
      machine.openshift.io/cluster-api-machineset: {{ json .Name }}
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: {{ infrastructure }}
        machine.openshift.io/cluster-api-machineset: {{ json .Name }}
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machine-type: worker
{{- if .Windows }}
        machine.openshift.io/os-id: Windows
{{- end }}
    spec:
{{- if .Windows }}
      metadata:
        labels:
          node-role.kubernetes.io/worker: ""
{{- end }}
      providerSpec:
        value:
          userDataSecret: {name: {{ $userData }}}
{{- if eq .Platform "AWS" }}
          apiVersion: machine.openshift.io/v1beta1
          kind: AWSMachineProviderConfig
          credentialsSecret: {name: aws-cloud-credentials}
          ami: {id: {{ if .Windows }}ami-0f3a6c1d2b7e94580{{ else }}ami-07d2e9b4c5a18f360{{ end }}}
          instanceType: m6i.xlarge
          placement: {region: {{ .Region }}, availabilityZone: {{ .Zone }}}
          subnet: {id: subnet-0c4b7e2a91d6f3058}
          securityGroups: [{id: sg-05e8a3c7d1b24f690}]
          iamInstanceProfile: {id: {{ infrastructure }}-worker-profile}
          blockDevices: [{ebs: {volumeType: gp3, volumeSize: 120, encrypted: true}}]
{{- else if eq .Platform "Azure" }}
          apiVersion: machine.openshift.io/v1beta1
          kind: AzureMachineProviderSpec
          credentialsSecret: {name: azure-cloud-credentials, namespace: openshift-machine-api}
{{- if .Windows }}
          image: {publisher: MicrosoftWindowsServer, offer: WindowsServer, sku: 2022-datacenter, version: latest}
{{- else }}
          image: {publisher: azureopenshift, offer: aro4, sku: 421-v2, version: 9.6.20251015}
{{- end }}
          osDisk:
            osType: {{ if .Windows }}Windows{{ else }}Linux{{ end }}
            diskSizeGB: 128
            managedDisk: {storageAccountType: Premium_LRS}
          vmSize: Standard_D4s_v5
          location: {{ .Region }}
          zone: "{{ .Zone }}"
          resourceGroup: {{ infrastructure }}-rg
          networkResourceGroup: {{ infrastructure }}-rg
          vnet: {{ infrastructure }}-vnet
          subnet: {{ infrastructure }}-worker-subnet
{{- else if eq .Platform "GCP" }}
          apiVersion: machine.openshift.io/v1beta1
          kind: GCPMachineProviderSpec
          credentialsSecret: {name: gcp-cloud-credentials}
          disks:
          - boot: true
            autoDelete: true
            image: {{ if .Windows }}projects/windows-cloud/global/images/family/windows-2022-core{{ else }}projects/rhcos-cloud/global/images/rhcos-9-6-gcp-x86-64{{ end }}
            sizeGb: 128
            type: pd-ssd
          machineType: n2-standard-4
          projectID: {{ project }}
          region: {{ .Region }}
          zone: {{ .Zone }}
          networkInterfaces: [{network: {{ infrastructure }}-network, subnetwork: {{ infrastructure }}-worker-subnet}]
          serviceAccounts: [{email: {{ infrastructure }}-w@sandbox.test, scopes: [cloud-platform]}]
          tags: [{{ infrastructure }}-worker]
{{- else if eq .Platform "VSphere" }}
          apiVersion: machine.openshift.io/v1beta1
          kind: VSphereMachineProviderSpec
          credentialsSecret: {name: vsphere-cloud-credentials}
          template: {{ if .Windows }}windows-server-2022{{ else }}{{ infrastructure }}-rhcos{{ end }}
          numCPUs: 4
          memoryMiB: 16384
          diskGiB: 128
          network: {devices: [{networkName: nodes}]}
          workspace: {server: vcenter.sandbox.test, datacenter: lab, datastore: /lab/datastore/main, folder: /lab/vm/{{ infrastructure }}}
{{- else if eq .Platform "Nutanix" }}
          apiVersion: machine.openshift.io/v1
          kind: NutanixMachineProviderConfig
          credentialsSecret: {name: nutanix-credentials}
          image: {type: name, name: {{ if .Windows }}windows-server-2022{{ else }}{{ infrastructure }}-rhcos{{ end }}}
          cluster: {type: name, name: lab}
          subnets: [{type: name, name: nodes}]
          vcpuSockets: 4
          vcpusPerSocket: 1
          memorySize: 16Gi
          systemDiskSize: 120Gi
{{- end }}
