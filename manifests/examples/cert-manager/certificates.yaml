# A CA of its own signs the serving certificate, so renewing that one leaves the API server's trust as it is.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: winch-self-signed
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: winch-webhook-issuer
spec:
  isCA: true
  commonName: winch-webhook-issuer
  duration: 87600h
  secretName: winch-webhook-issuer
  # With the same key, certificates from before and after the CA's renewal are trusted alike.
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: winch-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: winch-webhook
spec:
  ca:
    secretName: winch-webhook-issuer
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: winch-webhook
spec:
  dnsNames:
    - winch-webhook.NAMESPACE.svc
  secretName: winch-webhook-tls
  privateKey: {algorithm: ECDSA}
  issuerRef: {name: winch-webhook}
