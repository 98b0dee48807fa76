# Nothing reaches a pod in Winch's namespace, but for what the next policy opens and its own kubelet's probes.
# Egress stays open: hosts can be at any address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: winch-deny-ingress
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
# The API server calls from the host network, which no selector names. Metrics need a token, whoever asks.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: winch
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: winch
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: 9443}
        - {protocol: TCP, port: 8443}
