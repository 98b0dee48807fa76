# Winch in another namespace. Put cloud-private-key and windows-instances there too.
# OpenShift's own Prometheus is meant for namespaces that start with openshift-.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openshift-winch
resources:
  - ../../base
