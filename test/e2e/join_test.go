package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

func TestMachinesJoin(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: "GCP", NoKey: true})
	var hosts []*sandbox.Host

	w.step("with no key Machines wait, and say so", func(w world) {
		w.apply(string(w.WindowsMachineSet("win", 2)))
		w.awaitAll(2, "Provisioning", "KeyMissing")
		require.Contains(w.t, w.records()[0].Message, "oc create secret generic cloud-private-key")
		for _, record := range w.records() {
			w.awaitEvent(record, "Normal Provisioning")
		}
	})

	w.step("a key that slipped in during an outage is called invalid", func(w world) {
		w.Operator.Stop()
		w.must(w.SetKey(w.t.Context(), sandbox.Key{PEM: []byte("not a key")}))
		w.must(w.Operator.Start(w.t.Context()))
		w.awaitAll(2, "Provisioning", "KeyInvalid")
	})

	w.step("each goes through every state once, with one restart", func(w world) {
		w.must(w.SetKey(w.t.Context(), w.Key))
		w.awaitReady(2)
		hosts = w.machineHosts(2)
		path := []string{"Provisioning", "Configuring", "Rebooting", "Configuring", "Ready"}
		for _, host := range hosts {
			record := w.record(host)
			var entered, logged []string
			// The last Event may overtake the others.
			w.await("an Event for each state", func() error {
				if entered = w.statesAnnounced(record); len(entered) < len(path) {
					return fmt.Errorf("there are %q", entered)
				}
				return nil
			})
			for _, line := range w.logged(`"State changed"`, host.Machine) {
				var transition struct{ To string }
				w.must(json.Unmarshal([]byte(line), &transition))
				logged = append(logged, transition.To)
			}
			require.Equal(w.t, path, entered)
			require.Equal(w.t, path, logged)
			_, err := time.Parse(time.RFC3339, record.GetAnnotations()[sandbox.Prefix+"state-since"])
			w.must(err)
			require.Equal(w.t, 1, host.Show().Reboots)
			require.Zero(w.t, host.Show().PowerShellCommands)
		}
	})

	w.step("the Node ends as workloads expect it", func(w world) {
		w.until("the cluster to lift its own taints", func() bool { return len(w.node(hosts[0]).Spec.Taints) <= 1 })
		node := w.node(hosts[0])
		require.Equal(w.t, "Windows", node.Labels["node.openshift.io/os_id"])
		require.Contains(w.t, node.Labels, "node-role.kubernetes.io/worker")
		require.Equal(w.t, []corev1.Taint{{Key: "os", Value: "Windows", Effect: "NoSchedule"}}, node.Spec.Taints)
		require.Equal(w.t, "Ready", node.Annotations[sandbox.Prefix+"state"])
		require.NotEmpty(w.t, node.Annotations[sandbox.Prefix+"version"])
		require.Equal(w.t, fmt.Sprintf("%x", sha256.Sum256([]byte(strings.TrimSpace(w.Key.Line)))), node.Annotations[sandbox.Prefix+"pub-key-hash"])
		w.until("the connection to close", func() bool { return hosts[0].Show().OpenConnections == 0 })
	})

	w.step("user data comes back, in both namespaces", func(w world) {
		script := w.awaitUserData(sandbox.MachineNamespace)
		w.kubectl("create", "namespace", "openshift-cluster-api")
		for _, namespace := range []string{"openshift-cluster-api", sandbox.MachineNamespace} {
			require.Equal(w.t, script, w.awaitUserData(namespace))
			w.kubectl("delete", "--wait=false", "secret", "windows-user-data", "-n", namespace)
			require.Equal(w.t, script, w.awaitUserData(namespace))
		}
	})

	w.step("another release's user data is repaired once and touches no Machine", func(w world) {
		script := w.awaitUserData(sandbox.MachineNamespace)
		w.Operator.Stop()
		w.kubectl("patch", "secret", "windows-user-data", "-n", sandbox.MachineNamespace, "--as", sandbox.OperatorUser,
			"-p", `{"stringData":{"userData":"Write-Host old","extra":"x"}}`)
		since, before, blamed := time.Now(), hosts[0].Show().Totals, len(w.logged("KeyMissing"))
		w.must(w.Operator.Start(w.t.Context()))
		w.awaitEvent(w.userData(sandbox.MachineNamespace), "Warning UserDataRepaired")
		require.Equal(w.t, script, w.awaitUserData(sandbox.MachineNamespace))
		writes := slices.DeleteFunc(w.writes(since), func(r sandbox.Request) bool { return r.Object.Resource == "events" })
		require.Len(w.t, writes, 1)
		require.Equal(w.t, "windows-user-data", writes[0].Object.Name)
		require.Equal(w.t, before, hosts[0].Show().Totals)
		require.Len(w.t, w.logged("KeyMissing"), blamed, "a key that exists was called missing")
	})

	w.step("a hand-edited state is put right, and a cloned Machine starts afresh", func(w world) {
		w.annotate(hosts[0], "state=Rebooting")
		w.awaitHost(hosts[0], "Ready", "UpToDate")
		original := w.record(hosts[0]).Object
		clone := original.DeepCopyObject().(client.Object)
		clone.SetName("clone")
		clone.SetResourceVersion("")
		clone.SetOwnerReferences(nil)
		clone.GetLabels()["machine.openshift.io/cluster-api-machineset"] = "none"
		w.must(w.Client.Create(w.t.Context(), clone))
		w.awaitEvent(clone, "Normal Provisioning")
		require.Equal(w.t, 1, hosts[0].Show().Reboots)
	})

	w.step("the operator may read and create Events, and change none", func(w world) {
		rights := w.kubectl("auth", "can-i", "--list", "-n", sandbox.Namespace, "--as", sandbox.OperatorUser)
		var onEvents []string
		for line := range strings.Lines(rights) {
			if strings.HasPrefix(line, "events") {
				onEvents = append(onEvents, strings.Join(strings.Fields(line), " "))
			}
		}
		require.ElementsMatch(w.t, []string{"events.events.k8s.io [] [] [get create]", "events [] [] [list]"}, onEvents)
	})

	w.step("the log is JSON with no key twice, no secret and no error", func(w world) {
		w.requireNoErrorLogged()
		require.Empty(w.t, w.logged(strings.Split(string(w.Key.PEM), "\n")[1]))
		for _, line := range w.logged() {
			decoder, seen := json.NewDecoder(strings.NewReader(line)), map[json.Token]bool{}
			_, err := decoder.Token()
			for err == nil && decoder.More() {
				key, _ := decoder.Token()
				require.False(w.t, seen[key], line)
				seen[key], err = true, decoder.Decode(new(json.RawMessage))
			}
			w.must(err)
		}
	})
}

func TestAwkwardHostsJoin(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: "None"})
	var listed []*sandbox.Host
	add := func(w world, knobs simhost.Knobs) *sandbox.Host {
		host, err := w.AddHost(func(config *simhost.Config) { config.Knobs = knobs })
		w.must(err)
		listed = append(listed, host)
		w.must(w.List(w.t.Context(), listed...))
		return host
	}
	heal := func(host *sandbox.Host) { host.Tune(func(knobs *simhost.Knobs) { *knobs = simhost.Knobs{} }) }

	w.step("one that refuses the key at first is tried again", func(w world) {
		host := add(w, simhost.Knobs{RefuseLoginsUntil: time.Now().Add(time.Hour)})
		w.awaitHost(host, "Provisioning", "LoginRefused")
		w.until("more tries", func() bool { return len(host.Journal(simhost.LoginRefused)) > 1 })
		w.until("the refused connections to close", func() bool { return host.Show().OpenConnections <= 1 })
		heal(host)
		w.awaitHost(host, "Ready", "UpToDate")
	})

	w.step("one that goes on answering after the order restarts once", func(w world) {
		host := add(w, simhost.Knobs{ShutdownDelay: 2 * time.Second})
		w.awaitHost(host, "Ready", "UpToDate")
		require.Equal(w.t, 1, host.Show().Reboots)
	})

	w.step("an operator killed during the restart orders no second one", func(w world) {
		host := add(w, simhost.Knobs{RebootTime: time.Hour})
		w.until("the host to go down", func() bool { return !host.Show().On })
		require.Equal(w.t, "Rebooting", w.record(host).State)
		w.Operator.Kill()
		w.must(host.On())
		w.reviveOperator()
		w.awaitHost(host, "Ready", "UpToDate")
		require.Equal(w.t, 1, host.Show().Reboots)
	})

	w.step("a half-finished node takes no pods", func(w world) {
		host := add(w, simhost.Knobs{FailingServices: []string{"kube-proxy"}})
		require.Contains(w.t, w.awaitHost(host, "Configuring", "ServiceFailed").Message, "kube-proxy")
		node := w.node(host)
		require.NotNil(w.t, node)
		require.False(w.t, serves(node))
		require.NotContains(w.t, node.Annotations, sandbox.Prefix+"version")
		heal(host)
		w.awaitHost(host, "Ready", "UpToDate")
		require.True(w.t, serves(w.node(host)))
	})

	w.step("an unfit one is left untouched, and joins once it is fit", func(w world) {
		for reason, knobs := range map[string]simhost.Knobs{
			"WindowsSetupRunning": {SetupRunning: true}, "ClockSkew": {ClockOffset: time.Hour}, "APIServerUnreachable": {APIUnresolvable: true},
		} {
			host := add(w, knobs)
			w.awaitHost(host, "Configuring", reason)
			require.Empty(w.t, host.Journal(simhost.ServiceDefined, simhost.SettingChanged))
			require.NotContains(w.t, host.Show().Directories, `C:\k`)
			heal(host)
		}
		w.awaitReady(len(listed))
		w.requireNoErrorLogged()
	})
}

// awaitAll waits for exactly that many records, all in one state for one reason.
func (w world) awaitAll(count int, state, reason string) {
	w.t.Helper()
	w.until(fmt.Sprintf("%d hosts to be %s for %s", count, state, reason), func() bool {
		records := w.records()
		return len(records) == count && !slices.ContainsFunc(records, func(r sandbox.Record) bool { return r.State != state || r.Reason != reason })
	})
}

// statesAnnounced gives the states that the Events about a record tell of, oldest first.
func (w world) statesAnnounced(record sandbox.Record) (states []string) {
	w.t.Helper()
	for _, event := range w.events(record) {
		if state, normal := strings.CutPrefix(event, "Normal "); normal {
			states = append(states, state[:strings.Index(state, ":")])
		}
	}
	return states
}

func (w world) userData(namespace string) *corev1.Secret {
	return w.secretNamed(namespace, "windows-user-data")
}

func (w world) awaitUserData(namespace string) (script string) {
	w.t.Helper()
	w.until("user data in "+namespace, func() bool {
		data := w.userData(namespace).Data
		script = string(data[map[string]string{sandbox.MachineNamespace: "userData", "openshift-cluster-api": "value"}[namespace]])
		return len(data) == 1 && strings.Contains(script, strings.TrimSpace(w.Key.Line))
	})
	return script
}
