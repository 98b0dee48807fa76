// Package bench measures the real operator process in the sandbox. Each benchmark is one run: use -benchtime 1x.
package bench

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/tools"
)

const (
	// rebootTime is that of the hosts against which upstream's figures were taken.
	rebootTime = 5 * time.Second
	// tick is the resolution of every time and of the peak of anonymous memory.
	tick = 20 * time.Millisecond
	// trailingWrites is ample for what follows a join's last state: its Event, and the approval of a serving certificate.
	trailingWrites = time.Second
	// patience only ends a run that would hang.
	patience = 10 * time.Minute
)

var bin = flag.String("bin", tools.Bin(), "directory with the build to measure")

// world is a sandbox whose calls fail the benchmark. It follows the cluster by watch, as polling would slow it down.
type world struct {
	*sandbox.Sandbox
	b                       *testing.B
	machines, listed, nodes cache.Store
	watching                context.Context
	stopWatching            context.CancelFunc
}

func newWorld(b *testing.B, options sandbox.Options) *world {
	options.Dir, options.Bin = b.TempDir(), *bin
	started, err := sandbox.Start(b.Context(), options)
	require.NoError(b, err)
	w := &world{Sandbox: started, b: b}
	w.watching, w.stopWatching = context.WithCancel(b.Context())
	b.Cleanup(w.close)
	w.machines = w.follow(machinev1beta1.GroupVersion.WithResource("machines"), "machine.openshift.io/os-id=Windows")
	w.listed = w.follow(corev1.SchemeGroupVersion.WithResource("configmaps"), sandbox.Prefix+"record=true")
	w.nodes = w.follow(corev1.SchemeGroupVersion.WithResource("nodes"), corev1.LabelOSStable+"=windows")
	// The operator's start is over by then.
	time.Sleep(trailingWrites)
	return w
}

func (w *world) close() {
	w.stopWatching()
	w.Close()
}

func (w *world) follow(resource schema.GroupVersionResource, selector string) cache.Store {
	informer := metadatainformer.NewFilteredMetadataInformer(metadata.NewForConfigOrDie(w.Config), resource, metav1.NamespaceAll, 0, nil,
		func(options *metav1.ListOptions) { options.LabelSelector = selector }).Informer()
	go informer.RunWithContext(logr.NewContext(w.watching, logr.Discard()))
	w.until("the first list of "+resource.Resource, informer.HasSynced)
	return informer.GetStore()
}

func (w *world) must(err error) {
	w.b.Helper()
	require.NoError(w.b, err)
}

func (w *world) until(what string, holds func() bool) {
	w.b.Helper()
	err := wait.PollUntilContextTimeout(w.b.Context(), tick, patience, true, func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		records, _ := w.Records(w.b.Context())
		w.b.Fatalf("waiting for %s: %v%v", what, err, records)
	}
}

// count says how many objects have a value in one of Winch's annotations.
func count(store cache.Store, annotation, value string) (matches int) {
	for _, object := range store.List() {
		if object.(metav1.Object).GetAnnotations()[sandbox.Prefix+annotation] == value {
			matches++
		}
	}
	return matches
}

func (w *world) awaitReady(hosts int) {
	w.until(fmt.Sprint(hosts, " hosts to be Ready"), func() bool {
		return count(w.machines, "state", "Ready")+count(w.listed, "state", "Ready") == hosts
	})
}

// awaitHosts asks each host until it says yes.
func (w *world) awaitHosts(what string, holds func(*sandbox.Host) bool) {
	behind := w.Hosts()
	w.until(what, func() bool {
		behind = slices.DeleteFunc(behind, holds)
		return len(behind) == 0
	})
}

func (w *world) kubectl(stdin []byte, args ...string) string {
	w.b.Helper()
	out, err := w.Kubectl(w.b.Context(), stdin, args...)
	w.must(err)
	return out
}

// join gives the seconds from the start of `kubectl apply` until that many hosts are Ready.
func (w *world) join(document []byte, hosts int) float64 {
	return timed(func() {
		w.kubectl(document, "apply", "-f", "-")
		w.awaitReady(hosts)
	})
}

func (w *world) joinMachines(hosts int) float64 {
	return w.join(w.WindowsMachineSet("win", hosts), hosts)
}

// list is the YAML of windows-instances.
func (w *world) list(addresses []string) []byte {
	list := corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "windows-instances"},
		Data:       map[string]string{},
	}
	for _, address := range addresses {
		list.Data[address] = "username=Administrator"
	}
	document, err := yaml.Marshal(list)
	w.must(err)
	return document
}

// requests gives the operator's API requests since a moment, but for those of its lease.
func (w *world) requests(since time.Time) []sandbox.Request {
	requests, err := w.OperatorRequests(since)
	w.must(err)
	return slices.DeleteFunc(requests, func(r sandbox.Request) bool { return r.Object.Resource == "leases" })
}

func countOf[T any](all []T, match func(T) bool) (matches float64) {
	for _, one := range all {
		if match(one) {
			matches++
		}
	}
	return matches
}

func timed(run func()) (seconds float64) {
	start := time.Now()
	run()
	return time.Since(start).Seconds()
}
