# Winch with its webhook certificate from cert-manager, which must be installed first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - certificates.yaml
patches:
  - target: {kind: Deployment, name: winch}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --webhook-cert-dir=/var/run/secrets/webhook
  - target: {kind: Deployment, name: winch}
    path: deployment.yaml
  - target: {kind: ValidatingWebhookConfiguration, name: winch}
    patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: winch
        annotations:
          cert-manager.io/inject-ca-from: NAMESPACE/winch-webhook
# These follow the namespace of the webhook's Service. To change it, add `namespace:` to this file, not to an overlay.
replacements:
  - source: {kind: Service, name: winch-webhook, fieldPath: metadata.namespace}
    targets:
      - select: {group: cert-manager.io}
        fieldPaths: [metadata.namespace]
        options: {create: true}
      - select: {kind: Certificate, name: winch-webhook}
        fieldPaths: [spec.dnsNames.0]
        options: {delimiter: ., index: 1}
      - select: {kind: ValidatingWebhookConfiguration, name: winch}
        fieldPaths: ["metadata.annotations.[cert-manager.io/inject-ca-from]"]
        options: {delimiter: /, index: 0}
