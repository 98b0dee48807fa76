# Has Argo CD wait for a WindowsPool, and show it as degraded when it needs an administrator. This is a patch:
#   oc patch argocd openshift-gitops -n openshift-gitops --type=merge --patch-file=health-check.yaml
# It replaces the whole list, so add any checks that you already have.
spec:
  resourceHealthChecks:
    - group: windowsmachineconfig.openshift.io
      kind: WindowsPool
      check: |
        if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then
          return {status = "Progressing", message = "Waiting for Winch to see this change."}
        end
        local conditions = {}
        for _, condition in ipairs(obj.status.conditions) do
          conditions[condition.type] = condition
        end
        local status = "Progressing"
        if conditions.Degraded.status == "True" then
          status = "Degraded"
        elseif conditions.Ready.status == "True" then
          status = "Healthy"
        elseif conditions.Ready.reason == "PoolPaused" or conditions.Ready.reason == "Paused" then
          status = "Suspended"
        end
        return {status = status, message = conditions.Ready.message}
