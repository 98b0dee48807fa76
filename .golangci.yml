version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nilerr
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      # The layers, from the top: cmd, test, webhooks and reconcile side by side, certs, then statemachine and internal.
      rules:
        product:
          files: ["${base-path}/webhooks/**", "${base-path}/reconcile/**", "${base-path}/certs/**", "${base-path}/internal/**", "${base-path}/cmd/winch/**", "${base-path}/cmd/winch-agent/**", "${base-path}/cmd/oc-winch/**", "!${base-path}/internal/rules/finding/findingtest/**", "!$test"]
          deny:
            - {pkg: github.com/winch-operator/winch/test, desc: the product ships no test code}
        webhooks:
          files: ["${base-path}/webhooks/**", "!$test"]
          deny:
            - {pkg: github.com/winch-operator/winch/reconcile, desc: admission neither writes nor talks to hosts}
            - {pkg: github.com/winch-operator/winch/internal/ssh/remote, desc: admission neither writes nor talks to hosts}
        reconcile:
          files: ["${base-path}/reconcile/**", "!$test"]
          deny:
            - {pkg: github.com/winch-operator/winch/webhooks, desc: a rule that both need lives in internal}
        lower-layers:
          files: ["${base-path}/certs/**", "${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/winch-operator/winch/webhooks, desc: imports point down the layers}
            - {pkg: github.com/winch-operator/winch/reconcile, desc: imports point down the layers}
            - {pkg: github.com/winch-operator/winch/certs, desc: imports point down the layers}
        pure-statemachine:
          files: ["${base-path}/statemachine/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/looplab/fsm
            - github.com/winch-operator/winch/internal/reason
        agent:
          files: ["${base-path}/cmd/winch-agent/**", "${base-path}/internal/agent/**", "${base-path}/internal/hostspec/**", "!$test"]
          deny:
            - {pkg: k8s.io, desc: the agent knows nothing of Kubernetes}
            - {pkg: sigs.k8s.io, desc: the agent knows nothing of Kubernetes}
            - {pkg: github.com/openshift, desc: the agent knows nothing of Kubernetes}
        simulated-cluster:
          files: ["${base-path}/test/sandbox/controllers/**", "${base-path}/test/sandbox/openshift/**", "!$test"]
          deny:
            - {pkg: github.com/winch-operator/winch/internal, desc: the simulation shares no constants with the product}
            - {pkg: github.com/winch-operator/winch/statemachine, desc: the simulation shares no constants with the product}
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
