# Every Windows pod needs the pause image, which nodes pull by tag. Copy it with `skopeo copy --all`.
apiVersion: config.openshift.io/v1
kind: ImageTagMirrorSet
metadata:
  name: winch-pause
spec:
  imageTagMirrors:
    - source: mcr.microsoft.com/oss/kubernetes/pause
      mirrors:
        - mirror.example.com/oss/kubernetes/pause
