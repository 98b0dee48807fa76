package e2e

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/pki"
	"github.com/winch-operator/winch/test/simhost"
)

// heldFleet has all that can be lost: a proxy, roots, a mirror with a login, a maintenance, a pause and a halt.
type heldFleet struct {
	world
	machine, maintained, paused *sandbox.Host
	scraper                     sandbox.Scraper
	seen                        *witness
	// had is what each host had before any damage.
	had []possessions
}

var credential = regexp.MustCompile(`-----BEGIN|"token": "ey`)

type possessions struct {
	Files map[string]string
	Roots [][]byte
	Keys  []string
}

func possessionsOf(host *sandbox.Host) possessions {
	shown := host.Show()
	has := possessions{Files: map[string]string{}, Roots: shown.Roots, Keys: shown.AuthorizedKeys}
	for _, path := range shown.Files {
		switch {
		case !strings.HasPrefix(path, `C:\k\`), strings.Contains(path, `\winch`):
		case strings.Contains(path, `\tls\`), strings.HasSuffix(path, "-kubeconfig"):
			// The cluster issues these anew.
			has.Files[path] = fmt.Sprint(credential.MatchString(hostFile(host, path)))
		default:
			has.Files[path] = hostFile(host, path)
		}
	}
	return has
}

func newHeldFleet(t *testing.T) *heldFleet {
	w := newWorld(t, sandbox.Options{Platform: configv1.AzurePlatformType, BYOH: 2, OperatorArgs: []string{"--max-unavailable=2"}})
	root := pki.NewAuthority("the proxy's").PEM()
	w.apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "openshift-config", "name": "user-ca"},
		"data": {"ca-bundle.crt": %q}}`, root))
	w.setProxy(`"httpProxy":"http://proxy.sandbox.test:3128","trustedCA":{"name":"user-ca"}`)
	w.apply(`{"apiVersion": "config.openshift.io/v1", "kind": "ImageDigestMirrorSet", "metadata": {"name": "mirror"},
		"spec": {"imageDigestMirrors": [{"source": "source.sandbox.test/app", "mirrors": ["mirror.sandbox.test/app"]}]}}`)
	w.kubectl("patch", "secret", "pull-secret", "-n", "openshift-config", "--type=merge", "-p",
		`{"stringData":{".dockerconfigjson":"{\"auths\":{\"mirror.sandbox.test\":{\"auth\":\"bWlycm9yOnBhc3N3b3Jk\"}}}"}}`)
	hosts := w.joinFleet(1)
	w.awaitProxy("http://proxy.sandbox.test:3128", hosts...)
	w.awaitRoot(root, true, hosts...)
	w.until("the proved settings to be stored", func() bool {
		return strings.Contains(string(w.secretNamed(sandbox.Namespace, "winch-settings").Data["default"]), "proxy.sandbox.test")
	})

	f := &heldFleet{world: w, machine: hosts[0], maintained: hosts[1], paused: hosts[2]}
	seen := w.witness()
	w.must(w.Upgrade(t.Context(), sandbox.Upgrade{BrokenKubelet: true}))
	w.awaitHalt(seen, hosts...)
	w.annotate(f.maintained, "maintenance=")
	w.annotate(f.paused, "paused=")
	var err error
	f.scraper, err = w.NewScraper(t.Context())
	w.must(err)
	f.awaitWhole()

	f.seen = w.witness()
	for _, host := range hosts {
		f.had = append(f.had, possessionsOf(host))
	}
	return f
}

// awaitQuiet waits for a spell in which no controller runs. An operator that loops has none.
func (f *heldFleet) awaitQuiet() {
	f.t.Helper()
	passes := func() float64 {
		// A replica counts from when it leads.
		var total float64
		f.await("the operator to lead", func() error {
			metrics, err := f.scraper.Scrape(f.t.Context())
			if err != nil {
				return err
			}
			if total, err = metrics.Sum("controller_runtime_reconcile_total", model.LabelSet{"controller": "lifecycle"}); err == nil && total == 0 {
				return errors.New("it has looked at no host")
			}
			total, err = metrics.Sum("controller_runtime_reconcile_total", nil)
			return err
		})
		return total
	}
	last := passes()
	f.until("the operator to come to rest", func() bool {
		time.Sleep(200 * time.Millisecond)
		before := last
		last = passes()
		return last == before
	})
}

// awaitWhole waits for every hold to show, with no other trouble.
func (f *heldFleet) awaitWhole() {
	f.t.Helper()
	f.awaitHost(f.machine, "Ready", "RolloutHalted")
	f.awaitHost(f.maintained, "Configuring", "InMaintenance")
	// A record that is rebuilt during a pause gets no further than its first state.
	f.until("the pause", func() bool { return f.record(f.paused).Reason == "Paused" })
	f.until("no other trouble", func() bool {
		return f.fleetSays("problemMessage") == "" && f.fleetSays("payloadHalt") != "" && !strings.Contains(f.record(f.paused).Message, "Besides")
	})
	f.awaitQuiet()
}

func (f *heldFleet) fleetSays(key string) string {
	var text string
	if fleet := f.fetch(configMap(sandbox.Namespace, "winch-fleet")); fleet != nil {
		text, _, _ = unstructured.NestedString(fleet.Object, "data", key)
	}
	return text
}

// tells reports whether the fleet's problem or a host's message names an object.
func (f *heldFleet) tells(o object) bool {
	names := func(text string) bool {
		return strings.Contains(text, o.name) && (o.name != "cluster" || strings.Contains(strings.ToLower(text), strings.ToLower(o.kind)))
	}
	return names(f.fleetSays("problemMessage")) || slices.ContainsFunc(f.records(), func(r sandbox.Record) bool { return names(r.Message) })
}

func (f *heldFleet) requireNothingLost() {
	f.t.Helper()
	hosts := f.Hosts()
	for i, host := range hosts {
		require.Equal(f.t, f.had[i], possessionsOf(host), host.IP())
		require.Empty(f.t, f.seen.journal(host, simhost.ServiceFailed, simhost.RebootOrdered), host.IP())
		require.Subset(f.t, []string{"cloud-node-manager", "windows_exporter"}, f.seen.stopped(host), "only these restart for a new credential")
	}
	cordoned, mostOut := f.seen.nodes()
	require.Equal(f.t, []string{f.maintained.Instance.NodeName}, cordoned)
	require.Equal(f.t, 1, mostOut)
	require.Empty(f.t, f.seen.opened(), "the maintenance lapsed")
}

// endure damages each object in each way, under a running operator and while none runs. Each case runs alone too.
// Either the object is whole again without help, or Winch names it.
func (f *heldFleet) endure(objects ...object) {
	for _, o := range objects {
		for _, damage := range damages {
			for _, when := range []string{"running", "stopped"} {
				f.step(fmt.Sprintf("%s %s %s/%s", o.kind, o.name, damage.name, when), func(w world) { f.in(w).endureOne(o, damage, when == "stopped") })
			}
		}
	}
	f.seen.requireInPlace()
}

func (f *heldFleet) in(w world) *heldFleet {
	inner := *f
	inner.world = w
	return &inner
}

func (f *heldFleet) endureOne(o object, damage damage, stopped bool) {
	saved := f.fetch(o)
	if damage.name == "deleted" && o.permanent || damage.name == "unlabelled" && (o.permanent || len(saved.GetLabels()) == 0) {
		return
	}
	if o.onlyDeleted() && damage.name != "deleted" {
		return
	}
	if stopped {
		f.Operator.Stop()
	}
	damaged := saved.DeepCopy()
	done := damage.do(f.world, o, damaged)
	f.must(f.Operator.Start(f.t.Context()))
	if !done {
		return
	}

	var mended bool
	f.awaitQuiet()
	f.until(o.name+" to be mended or named", func() bool {
		now := f.fetch(o)
		mended = now != nil && (now.GetUID() != damaged.GetUID() || !reflect.DeepEqual(content(now), content(damaged))) && !f.tells(o)
		return mended || f.tells(o) || damage.name == "unlabelled"
	})
	f.requireNothingLost()
	if !mended {
		f.mend(o, saved)
	}
	f.awaitWhole()
	f.requireNothingLost()
}

// content leaves out what changes without the object being any less damaged.
func content(o *unstructured.Unstructured) []any {
	return []any{o.Object["data"], o.Object["spec"], o.Object["status"], o.GetLabels(), o.GetAnnotations()[sandbox.Prefix+"memory"]}
}

func TestADamagedConfigurationIsNotAnEmptyOne(t *testing.T) {
	f := newHeldFleet(t)
	rendered := f.kubectl("get", "machineconfigpool", "worker", "-o", "jsonpath={.spec.configuration.name}")
	f.endure(
		config("config", "Infrastructure", "cluster", `{"status":{"apiServerInternalURI":""}}`, `{"status":{"apiServerInternalURI":"a b"}}`),
		config("config", "Network", "cluster", `{"spec":{"serviceNetwork":null}}`, `{"spec":{"serviceNetwork":["a b"]}}`),
		config("operator", "Network", "cluster", `{"spec":{"defaultNetwork":{"ovnKubernetesConfig":{"hybridOverlayConfig":null}}}}`,
			`{"spec":{"defaultNetwork":{"ovnKubernetesConfig":{"hybridOverlayConfig":{"hybridOverlayVXLANPort":99999}}}}}`),
		config("config", "Proxy", "cluster", `{"status":{"httpProxy":null,"noProxy":null}}`, `{"status":{"httpProxy":"a b"}}`),
		config("machineconfiguration", "MachineConfig", rendered, `{"spec":{"config":null}}`, `{"spec":{"config":{"systemd":"a b"}}}`),
		config("machineconfiguration", "ControllerConfig", "machine-config-controller",
			`{"spec":{"kubeAPIServerServingCAData":"Cg=="}}`, `{"spec":{"kubeAPIServerServingCAData":"YSBi"}}`),
		object{
			apiVersion: "machineconfiguration.openshift.io/v1", kind: "MachineConfigPool", name: "worker",
			empty: `{"spec":{"configuration":{"name":"gone"}}}`, garble: `{"spec":{"configuration":{"name":"a b"}}}`,
		},
		config("config", "Image", "cluster", "", ""),
		config("config", "APIServer", "cluster", "", ""),
	)
}

func TestADamagedSecretOrListIsNotAnEmptyOne(t *testing.T) {
	newHeldFleet(t).endure(
		secret("openshift-machine-config-operator", "node-bootstrapper-token"),
		object{
			apiVersion: "v1", kind: "Secret", namespace: "openshift-config", name: "pull-secret",
			empty: `{"stringData":{".dockerconfigjson":"{}"}}`, garble: `{"stringData":{".dockerconfigjson":"{\"auths\":7}"}}`,
		},
		configMap(sandbox.Namespace, "trusted-ca"),
		secret(sandbox.Namespace, "windows-machine-config-operator-tls"),
		secret(sandbox.Namespace, "cloud-private-key"),
		configMap(sandbox.Namespace, "windows-instances"),
	)
}

func TestADamagedSecretOfWinchsOwnIsNotAnEmptyOne(t *testing.T) {
	newHeldFleet(t).endure(
		secret(sandbox.Namespace, "winch-keyring"),
		secret(sandbox.Namespace, "winch-settings"),
		secret(sandbox.Namespace, "winch-webhook-ca"),
		secret(sandbox.Namespace, "winch-azure-node-manager"),
		secret(sandbox.MachineNamespace, "windows-user-data"),
	)
}

func TestADamagedRecordIsNotAnEmptyOne(t *testing.T) {
	f := newHeldFleet(t)
	memory := func(text string) string {
		return fmt.Sprintf(`{"metadata":{"annotations":{"%smemory":%s}}}`, sandbox.Prefix, text)
	}
	f.endure(
		configMap(sandbox.Namespace, "winch-fleet"),
		configMap(sandbox.Namespace, "winch-fleet-copy"),
		configMap(sandbox.Namespace, f.record(f.paused).GetName()),
		object{
			apiVersion: "v1", kind: "ConfigMap", namespace: sandbox.Namespace, name: f.record(f.maintained).GetName(),
			empty: memory("null"), garble: memory(`"{a b"`),
		},
		object{
			apiVersion: "machine.openshift.io/v1beta1", kind: "Machine", namespace: sandbox.MachineNamespace, name: f.machine.Machine,
			empty: memory("null"), garble: memory(`"{a b"`), permanent: true,
		},
	)
}

func TestABrokenInputHoldsBackOnlyWhatDependsOnIt(t *testing.T) {
	w := newWorld(t, sandbox.Options{BYOH: 1})
	host := w.joinFleet(0)[0]
	w.kubectl("delete", "proxy", "cluster")
	w.awaitHost(host, "Ready", "ClusterNotReady")

	key := sandbox.NewKey()
	w.must(w.SetKey(t.Context(), key))
	w.awaitKey(key, host)
	w.setKubeletCA(slices.Concat(w.CA, w.CA))
	w.awaitKubeletCA(slices.Concat(w.CA, w.CA), host)
	seen := w.witness()
	w.annotate(host, "reboot-required=")
	w.awaitRestarted(seen, host)

	// A new Machine joins on the settings that were last proved.
	w.apply(string(w.WindowsMachineSet("win", 1)))
	w.awaitHost(w.machineHosts(1)[0], "Ready", "ClusterNotReady")
}
