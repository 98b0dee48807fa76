package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
)

func TestEachPlatformGetsItsOwnNode(t *testing.T) {
	t.Parallel()
	for platform, then := range map[configv1.PlatformType]func(world, *sandbox.Host){
		"AWS": unusableCluster, "Azure": leaderElection, "VSphere": renamed, "Nutanix": renamed,
	} {
		t.Run(string(platform), func(t *testing.T) {
			w := newWorld(t, sandbox.Options{Platform: platform, BYOH: 1})
			w.apply(string(w.WindowsMachineSet("win", 1)))
			w.must(w.List(t.Context(), w.BYOH...))
			w.awaitReady(2)
			for _, host := range w.Hosts() {
				w.until("the Node to take pods", func() bool { return serves(w.node(host)) })
				require.Equal(t, host.Instance.NodeName, w.node(host).Name)
				shown := host.Show()
				require.Equal(t, 1, shown.Reboots)
				for _, service := range []string{"containerd", "kubelet", "hybrid-overlay-node", "kube-proxy", "csi-proxy", "winch-agent"} {
					require.Equal(t, "Running", shown.Services[service], service)
				}
				require.Equal(t, platform == "Azure", shown.Services["cloud-node-manager"] == "Running")
				require.Empty(t, host.Exposed(`"token"`), "a kubeconfig was open to other users")
			}
			w.requireNoErrorLogged()
			then(w, w.machineHosts(1)[0])
		})
	}
}

func renamed(w world, host *sandbox.Host) {
	require.True(w.t, strings.EqualFold(host.Machine, host.Show().Hostname))
}

func unusableCluster(w world, host *sandbox.Host) {
	w.step("a cluster with no hybrid overlay is a reason", func(w world) {
		overlay := w.kubectl("get", "networks.operator.openshift.io", "cluster", "-o", "jsonpath={.spec.defaultNetwork.ovnKubernetesConfig.hybridOverlayConfig}")
		set := func(value string) {
			w.kubectl("patch", "networks.operator.openshift.io", "cluster", "--type=merge", "-p",
				`{"spec":{"defaultNetwork":{"ovnKubernetesConfig":{"hybridOverlayConfig":`+value+`}}}}`)
		}
		set("null")
		w.awaitAll(2, "Ready", "NoHybridOverlay")
		set(overlay)
		w.awaitAll(2, "Ready", "UpToDate")
	})

	w.step("so is a payload that is too new or damaged, and the webhooks still serve", func(w world) {
		before := host.Journal("ServiceStopped")
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{KubeletVersion: "v1.99.0"}))
		w.awaitAll(2, "Ready", "PayloadTooNew")

		w.Operator.Stop()
		w.must(os.Truncate(filepath.Join(w.PayloadDir(), "kube-node", "kubelet.exe.tar.gz"), 100))
		w.must(w.Operator.Start(w.t.Context()))
		w.awaitAll(2, "Ready", "PayloadInvalid")
		for _, stop := range host.Journal("ServiceStopped")[len(before):] {
			require.Equal(w.t, "winch-agent", stop.Subject)
		}
		w.requireNoErrorLogged()
	})
}

func leaderElection(w world, _ *sandbox.Host) {
	lease := func() (lease coordinationv1.Lease) {
		w.must(w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: sandbox.Namespace, Name: "winch"}, &lease))
		return lease
	}
	holder := func() string { return ptr.Deref(lease().Spec.HolderIdentity, "") }

	w.step("a killed leader is replaced, and one that stops lets go", func(w world) {
		first := holder()
		second, err := w.AddReplica(w.t.Context())
		w.must(err)
		require.Less(w.t, time.Duration(*lease().Spec.LeaseDurationSeconds)*time.Second, 15*time.Second)
		w.Operator.Kill()
		w.until("another leader", func() bool { return holder() != first })
		w.kubectl("delete", "--wait=false", "secret", "windows-user-data", "-n", sandbox.MachineNamespace)
		w.awaitUserData(sandbox.MachineNamespace)
		second.Stop()
		require.Empty(w.t, holder())
	})
}
