apiVersion: apps/v1
kind: Deployment
metadata:
  name: winch
spec:
  template:
    spec:
      containers:
        - name: winch
          volumeMounts:
            - name: webhook-certificate
              mountPath: /var/run/secrets/webhook
              readOnly: true
      volumes:
        - name: webhook-certificate
          secret:
            secretName: winch-webhook-tls
