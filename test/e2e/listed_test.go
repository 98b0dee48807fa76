package e2e

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

const administrator = "username=Administrator"

// setList writes windows-instances, and gives what kubectl printed.
func (w world) setList(entries map[string]string) string {
	w.t.Helper()
	data, err := json.Marshal(entries)
	w.must(err)
	out, err := w.Kubectl(w.t.Context(), fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"windows-instances"},"data":%s}`, data),
		"apply", "-n", sandbox.Namespace, "-f", "-")
	w.must(err)
	return out
}

// awaitEntry waits for the record of an entry to show a reason.
func (w world) awaitEntry(key, reason string) (found sandbox.Record) {
	w.t.Helper()
	w.until(key+" to show "+reason, func() bool {
		return slices.ContainsFunc(w.records(), func(record sandbox.Record) bool {
			configMap, ok := record.Object.(*corev1.ConfigMap)
			found = record
			return ok && configMap.Data["entry"] == key && record.Reason == reason
		})
	})
	return found
}

// trustOfferedKey does as the message of a host that offers another key says.
func (w world) trustOfferedKey(host *sandbox.Host) {
	w.t.Helper()
	advice := regexp.MustCompile("(SHA256:[^,]+),.*check that fingerprint.*`oc winch (.*) FINGERPRINT`").FindStringSubmatch(w.record(host).Message)
	require.NotNil(w.t, advice)
	w.winch(advice[2] + " " + advice[1])
}

func (w world) awaitGone(host *sandbox.Host) {
	w.t.Helper()
	w.until(host.IP()+" to be released", func() bool { return w.record(host).Object == nil && w.node(host) == nil })
}

func TestEachListedHostStandsAlone(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: "VSphere", BYOH: 3})
	named, plain, dead := w.BYOH[0], w.BYOH[1], w.BYOH[2]
	// The name is not the host's own, and its first address is not the only one.
	w.DNS.Set("app7.sandbox.test", named.Instance.Address)
	list := map[string]string{
		"App7.Sandbox.Test.": " Username = CORP\\Administrator \r\n",
		plain.IP():           fmt.Sprintf("%s port=%d\n", administrator, plain.Address().Port()),
		dead.IP():            administrator,
		"gone.sandbox.test":  administrator,
		"192.0.2.1":          administrator,
	}
	var uid string

	w.step("dead, unresolvable and forbidden entries hold up no other", func(w world) {
		dead.Off()
		plain.Tune(func(knobs *simhost.Knobs) { knobs.OtherAddress = netip.MustParseAddr("127.200.0.9") })
		w.setList(list)
		w.awaitHost(named, "Ready", "UpToDate")
		w.awaitHost(plain, "Ready", "UpToDate")
		w.awaitHost(dead, "Provisioning", "Unreachable")
		w.awaitEntry("gone.sandbox.test", "Unresolvable")
		w.awaitEntry("192.0.2.1", "AddressNotAllowed")
		node := w.node(plain)
		require.True(w.t, serves(node), "the Node reports the listed address, not that of the default route")
		require.Equal(w.t, "true", node.Labels[sandbox.Prefix+"byoh"])
		require.Contains(w.t, node.Labels, "node-role.kubernetes.io/worker")
		uid = string(w.node(named).UID)
	})

	w.step("serving certificates are approved and renewed with no PTR record, while another host is off", func(w world) {
		issued := func() (count int) {
			var requests certificatesv1.CertificateSigningRequestList
			w.must(w.Client.List(w.t.Context(), &requests))
			for _, request := range requests.Items {
				if request.Spec.SignerName == "kubernetes.io/kubelet-serving" && len(request.Status.Certificate) > 0 {
					count++
				}
			}
			return count
		}
		w.until("two serving certificates", func() bool { return issued() >= 2 })
		before := issued()
		named.Software.RenewCertificates()
		w.until("a renewal", func() bool { return issued() > before })
	})

	w.step("respelling, a failed lookup, a garbled entry and a missing list all keep the node", func(w world) {
		delete(list, "App7.Sandbox.Test.")
		list[named.IP()] = administrator
		w.setList(list)
		w.awaitEntry(named.IP(), "UpToDate")

		delete(list, named.IP())
		list["later.sandbox.test"] = administrator
		w.setList(list)
		require.Contains(w.t, w.awaitHost(named, "Ready", "Unresolvable").Message, "later.sandbox.test")
		w.DNS.Set("later.sandbox.test", netip.MustParseAddr("127.0.0.2"), named.Instance.Address)
		w.awaitEntry("later.sandbox.test", "UpToDate")

		w.Operator.Stop()
		list["later.sandbox.test"] = "username"
		w.setList(list)
		w.must(w.Operator.Start(w.t.Context()))
		w.awaitHost(named, "Ready", "InvalidEntry")

		w.kubectl("delete", "configmap", "windows-instances", "-n", sandbox.Namespace)
		w.awaitHost(named, "Ready", "ListMissing")
		list["later.sandbox.test"] = administrator
		w.setList(list)
		w.awaitHost(named, "Ready", "UpToDate")
		require.EqualValues(w.t, uid, w.node(named).UID)
		require.Equal(w.t, 1, named.Show().Reboots)
	})

	var machine *sandbox.Host
	w.step("a Machine's host and a host with another's name are refused", func(w world) {
		w.apply(string(w.WindowsMachineSet("win", 1)))
		machine = w.machineHosts(1)[0]
		w.awaitHost(machine, "Ready", "UpToDate")
		twin, err := w.AddHost(func(config *simhost.Config) { config.Name = plain.Instance.ComputerName })
		w.must(err)
		list[machine.IP()], list[twin.IP()] = administrator, administrator
		w.setList(list)
		w.awaitEntry(machine.IP(), "AlreadyManaged")
		w.awaitHost(twin, "Configuring", "NodeNameTaken")
		require.Empty(w.t, twin.Show().Services)

		delete(list, machine.IP())
		delete(list, twin.IP())
		w.setList(list)
		w.until("their records to go", func() bool { return len(w.records()) == 1+len(list) })
		require.True(w.t, serves(w.node(machine)) && serves(w.node(plain)))
	})

	w.step("a deleted Node comes back with no restart or upload", func(w world) {
		for _, operatorDown := range []bool{false, true} {
			for _, host := range []*sandbox.Host{plain, machine} {
				old, uploads := w.node(host), len(host.Journal(simhost.FileUploaded))
				if operatorDown {
					w.Operator.Stop()
				}
				w.must(w.Client.Delete(w.t.Context(), old))
				w.must(w.Operator.Start(w.t.Context()))
				w.until("a new Node", func() bool { return serves(w.node(host)) })
				w.awaitHost(host, "Ready", "UpToDate")
				node := w.node(host)
				require.Contains(w.t, node.Labels, "node-role.kubernetes.io/worker")
				require.Equal(w.t, old.Annotations[sandbox.Prefix+"version"], node.Annotations[sandbox.Prefix+"version"])
				cni, err := host.ReadFile(`C:\k\cni\config\cni.conf`)
				w.must(err)
				require.Contains(w.t, string(cni), node.Annotations["k8s.ovn.org/hybrid-overlay-node-subnet"])
				require.Equal(w.t, 1, host.Show().Reboots)
				for _, upload := range host.Journal(simhost.FileUploaded)[uploads:] {
					require.Contains(w.t, upload.Subject, "request.json")
				}
			}
		}
	})

	w.step("a host that lost its certificates rejoins", func(w world) {
		const certificate = `C:\var\lib\kubelet\pki\kubelet-client-current.pem`
		for _, host := range []*sandbox.Host{plain, machine} {
			host.Off()
			w.awaitHost(host, "Configuring", "Unreachable")
			w.must(host.WriteFile(certificate, nil))
			w.must(host.On())
			w.awaitHost(host, "Ready", "UpToDate")
		}
		w.requireNoErrorLogged()
	})
}

func TestListedHostsLeave(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: "AWS", BYOH: 2})
	host, other := w.BYOH[0], w.BYOH[1]
	pristine := host.Show()
	both, one := map[string]string{host.IP(): administrator, other.IP(): administrator}, map[string]string{other.IP(): administrator}
	w.setList(both)
	w.awaitReady(2)
	requireClean := func(w world) {
		// The connection, with its SFTP server, is closed only after the record is deleted.
		w.await("every process to end", func() error {
			if running := host.Show().Processes; !slices.Equal(pristine.Processes, running) {
				return fmt.Errorf("there are %q", running)
			}
			return nil
		})
		left := host.Show()
		isLog := func(path string) bool { return strings.HasPrefix(path, `C:\var\log\`) }
		require.True(w.t, slices.ContainsFunc(left.Files, isLog))
		require.Equal(w.t, pristine.Files, slices.DeleteFunc(left.Files, isLog))
		require.Equal(w.t, pristine.AuthorizedKeys, left.AuthorizedKeys)
		require.Equal(w.t, pristine.Firewall, left.Firewall)
		require.Empty(w.t, left.Services)
		require.Empty(w.t, slices.Concat(left.Networks, left.DefenderExclusions))
	}

	w.step("a deleted Node takes pods again while its host waits for a slot", func(w world) {
		w.annotate(other, "maintenance=")
		w.awaitHost(other, "Configuring", "InMaintenance")
		w.annotate(host, "reboot-required=")
		w.awaitHost(host, "Ready", "WaitingForSlot")
		w.must(w.Client.Delete(w.t.Context(), w.node(host)))
		w.until("a new Node", func() bool { return serves(w.node(host)) })
		w.annotate(host, "reboot-required-")
		w.annotate(other, "maintenance-")
		w.awaitReady(2)
	})

	w.step("removal warns, drains, cleans, and deletes the Node", func(w world) {
		name := w.node(host).Name
		w.kubectl("run", "web", "--image=web", "--overrides", fmt.Sprintf(`{"spec":{"nodeName":%q}}`, name))
		require.Regexp(w.t, "Warning: .*"+regexp.QuoteMeta(name), w.setList(one))
		w.awaitGone(host)
		require.Empty(w.t, w.kubectl("get", "pods", "-o", "name"))
		requireClean(w)
	})

	w.step("it resumes after the operator stops at any step, and the host can be listed again", func(w world) {
		for _, moment := range []simhost.EventKind{simhost.LoggedIn, simhost.ServiceDeleted, simhost.NetworkDeleted} {
			w.setList(both)
			w.awaitHost(host, "Ready", "UpToDate")
			seen := len(host.Journal(moment))
			reached := make(chan error, 1)
			go func() {
				err := host.Await(w.t.Context(), func() bool { return len(host.Journal(moment)) > seen })
				w.Operator.Kill()
				reached <- err
			}()
			w.setList(one)
			w.must(<-reached)
			w.reviveOperator()
			w.awaitGone(host)
			requireClean(w)
		}
		require.Equal(w.t, 1, host.Show().Reboots)
	})

	w.step("a rebuilt host is sent nothing until its key is accepted", func(w world) {
		w.must(other.Reimage())
		commands := other.Show().SSHCommands
		w.awaitEvent(w.awaitHost(other, "Configuring", "HostKeyMismatch"), "Warning HostKeyMismatch")
		w.Operator.Stop()
		w.must(w.Operator.Start(w.t.Context()))
		w.awaitHost(other, "Configuring", "HostKeyMismatch")
		dials := other.Show().SSHConnections
		w.annotate(other, "trust-host-key=SHA256:another")
		w.until("more dials", func() bool { return other.Show().SSHConnections > dials+1 })
		require.Equal(w.t, commands, other.Show().SSHCommands)

		w.trustOfferedKey(other)
		record := w.awaitHost(other, "Ready", "UpToDate")
		require.NotContains(w.t, record.GetAnnotations(), sandbox.Prefix+"trust-host-key")
		require.True(w.t, serves(w.node(other)))
	})

	w.step("a host that is gone for good is forgotten on request", func(w world) {
		other.Off()
		w.setList(map[string]string{})
		w.awaitMessage(other, "oc winch forget "+other.IP())
		w.annotate(other, "forget=")
		w.awaitGone(other)
		w.requireNoErrorLogged()
	})
}
