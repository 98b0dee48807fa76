# Winch from a registry of your own. Copy both images there first:
#
#   skopeo copy oci-archive:winch-image.tar docker://mirror.example.com/winch/winch:0.2.0
#   skopeo copy --all --preserve-digests \
#     docker://registry.redhat.io/openshift4-wincw/windows-machine-config-rhel9-operator@sha256:057432b4ec5d874c7283c1a9a7df68e2a4acc9642fa3e286fde70d8962992832 \
#     docker://mirror.example.com/winch/payload:v10.21.1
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
