# Winch from a registry of your own. Copy both images there first:
#
#   skopeo copy oci-archive:winch-image.tar docker://mirror.example.com/winch/winch:0.1.0
#   skopeo copy docker://registry.redhat.io/openshift4-wincw/windows-machine-config-rhel9-operator:10.21.1 \
#     docker://mirror.example.com/winch/payload:10.21.1
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - mirrors.yaml
images:
  - name: ghcr.io/winch-operator/winch
    newName: mirror.example.com/winch/winch
  - name: registry.redhat.io/openshift4-wincw/windows-machine-config-rhel9-operator
    newName: mirror.example.com/winch/payload
