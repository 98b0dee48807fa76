apiVersion: config.openshift.io/v1
kind: DNS
metadata: {name: cluster}
spec:
  baseDomain: sandbox.test
  publicZone: {id: sandbox}
{{- range list "aws-cloud" "azure-cloud" "gcp-cloud" "vsphere-cloud" "nutanix" }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ . }}-credentials, namespace: openshift-machine-api}
{{- end }}
