package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

// freezePolicy refuses the operator's writes to any object that has the annotation e2e.test/frozen.
const freezePolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: freeze}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: ["", machine.openshift.io], apiVersions: ["*"], operations: [UPDATE, DELETE], resources: [secrets, configmaps, nodes, machines]}
  validations:
  - expression: "request.userInfo.username != '%s' || !('e2e.test/frozen' in oldObject.metadata.?annotations.orValue({}))"
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: freeze}
spec: {policyName: freeze, validationActions: [Deny]}
`

// Each case starts and ends with a settled fleet, and so also runs alone.
func TestAnUnwritableObjectIsNamedAndHoldsBackOnlyWhatNeedsIt(t *testing.T) {
	w := newWorld(t, sandbox.Options{BYOH: 2, OperatorArgs: []string{"--max-unavailable=3"}})
	w.apply(fmt.Sprintf(freezePolicy, sandbox.OperatorUser))
	hosts := w.joinFleet(1)
	machine, listed, bystander := hosts[0], hosts[1], hosts[2]

	// Each provocation makes Winch want to write, and gives the wait for what it asked.
	newKey := func(w world) func() {
		key := sandbox.NewKey()
		w.must(w.SetKey(w.t.Context(), key))
		return func() { w.awaitKey(key, hosts...); w.awaitUserDataFor(key) }
	}
	proxies := 0
	newProxy := func(w world) func() {
		proxies++
		url := fmt.Sprintf("http://proxy-%d.sandbox.test:3128", proxies)
		w.setProxy(fmt.Sprintf(`"httpProxy":%q`, url))
		return func() { w.awaitProxy(url, hosts...) }
	}
	restart := func(host *sandbox.Host) func(world) func() {
		return func(w world) func() {
			seen := w.witness()
			w.annotate(host, "reboot-required=")
			return func() { w.awaitRestarted(seen, host) }
		}
	}

	for _, c := range []struct {
		object
		provoke func(world) (await func())
		// disruptive says that the provocation may drain nodes though the object cannot be written.
		disruptive bool
	}{
		{object: secret(sandbox.Namespace, "winch-keyring"), provoke: newKey},
		{object: secret(sandbox.MachineNamespace, "windows-user-data"), provoke: newKey},
		{object: configMap(sandbox.Namespace, "winch-fleet"), provoke: newProxy},
		{object: configMap(sandbox.Namespace, "winch-fleet-copy"), provoke: newProxy},
		{object: secret(sandbox.Namespace, "winch-settings"), provoke: newProxy, disruptive: true},
		{object: configMap(sandbox.Namespace, w.record(listed).GetName()), provoke: restart(listed)},
		{object: object{kind: "Machine", namespace: sandbox.MachineNamespace, name: machine.Machine}, provoke: restart(machine)},
		{object: object{kind: "Node", name: listed.Instance.NodeName}, provoke: restart(listed)},
	} {
		w.step(c.kind+" "+c.name, func(w world) {
			freeze := func(change string) {
				w.kubectl("annotate", "-n", c.namespace, c.kind, c.name, "e2e.test/frozen"+change)
			}
			freeze("=")
			w.until("the policy to take effect", func() bool {
				_, err := w.Kubectl(w.t.Context(), nil, "annotate", "--dry-run=server", "--as", sandbox.OperatorUser, "-n", c.namespace, c.kind, c.name, "a=b")
				return err != nil
			})
			seen := w.witness()
			await := c.provoke(w)

			for _, restarted := range []bool{false, true} {
				if restarted {
					w.Operator.Stop()
					w.must(w.Operator.Start(w.t.Context()))
				}
				w.until("Winch to name "+c.name, func() bool { return w.complainsOf(c.name) })
				w.annotate(bystander, "paused=")
				w.until("a pause to be obeyed", func() bool { return w.record(bystander).Reason == "Paused" })
				w.annotate(bystander, "paused-")
				w.until("the pause to end", func() bool { return w.record(bystander).Reason != "Paused" })
			}
			if !c.disruptive {
				for _, host := range hosts {
					require.Empty(w.t, seen.journal(host, simhost.RebootOrdered, simhost.ServiceStopped))
					require.True(w.t, serves(w.node(host)))
				}
			}

			freeze("-")
			await()
			w.awaitSettled(3)
		})
	}
}

// complainsOf reports whether a host's message or a Warning names an object that cannot be written.
func (w world) complainsOf(name string) bool {
	said := w.kubectl("get", "events", "-A", "--field-selector=type=Warning", "-o", `jsonpath={range .items[*]}{.message}{"\n"}{end}`)
	for _, record := range w.records() {
		said += record.Message + "\n"
	}
	for line := range strings.Lines(said) {
		if strings.Contains(line, name) && strings.Contains(line, "writable") {
			return true
		}
	}
	return false
}
