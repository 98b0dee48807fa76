package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

// witness tells what has been done to the nodes since it was called: by a watch, the audit log and the hosts' journals.
type witness struct {
	w     world
	since time.Time
	// linux is a Node to write on, so as to know that the watch has caught up.
	linux corev1.Node

	mu        sync.Mutex
	mark      string
	cordoned  []string
	reopened  []string
	outOfWork sets.Set[string]
	mostOut   int
}

const witnessMark = "e2e.test/mark"

func (w world) witness() *witness {
	w.t.Helper()
	seen := &witness{w: w, since: time.Now(), outOfWork: sets.New[string]()}
	var nodes corev1.NodeList
	w.must(w.Client.List(w.t.Context(), &nodes))
	for _, node := range nodes.Items {
		seen.note(watch.Added, &node)
		if !runsWindows(&node) {
			seen.linux = node
		}
	}
	// The API server ends a watch that falls behind.
	changes, err := watchtools.NewRetryWatcherWithContext(w.t.Context(), nodes.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			return w.Client.Watch(ctx, &corev1.NodeList{}, &client.ListOptions{Raw: &from})
		},
	})
	w.must(err)
	go func() {
		for change := range changes.ResultChan() {
			if node, ok := change.Object.(*corev1.Node); ok {
				seen.note(change.Type, node)
			}
		}
	}()
	return seen
}

func runsWindows(node *corev1.Node) bool { return node.Labels[corev1.LabelOSStable] == "windows" }

func (s *witness) note(change watch.EventType, node *corev1.Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !runsWindows(node) {
		s.mark = node.Labels[witnessMark]
		return
	}
	if node.Spec.Unschedulable && !slices.Contains(s.cordoned, node.Name) {
		s.cordoned = append(s.cordoned, node.Name)
	}
	if !node.Spec.Unschedulable && slices.Contains(s.cordoned, node.Name) {
		s.reopened = append(s.reopened, node.Name)
	}
	if s.outOfWork.Delete(node.Name); change != watch.Deleted && !serves(node) {
		s.outOfWork.Insert(node.Name)
	}
	s.mostOut = max(s.mostOut, len(s.outOfWork))
}

// nodes gives the Nodes that were ever cordoned, and the most that were out of service at one moment.
func (s *witness) nodes() (cordoned []string, mostOut int) {
	s.w.t.Helper()
	mark := rand.Text()
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, witnessMark, mark)
	s.w.must(s.w.Client.Patch(s.w.t.Context(), &s.linux, client.RawPatch(types.MergePatchType, patch)))
	s.w.until("the watch to catch up", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		cordoned, mostOut = slices.Clone(s.cordoned), s.mostOut
		return s.mark == mark
	})
	return cordoned, mostOut
}

// opened gives the Nodes that lost a cordon, as of the last call of nodes.
func (s *witness) opened() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.reopened)
}

func (s *witness) journal(host *sandbox.Host, kinds ...simhost.EventKind) []simhost.Event {
	return slices.DeleteFunc(host.Journal(kinds...), func(event simhost.Event) bool { return event.Time.Before(s.since) })
}

// stopped gives the node's services that were told to stop. The agent is not one of them.
func (s *witness) stopped(host *sandbox.Host) []string {
	services := sets.New[string]()
	for _, event := range s.journal(host, simhost.ServiceStopped) {
		services.Insert(event.Subject)
	}
	return sets.List(services.Delete("winch-agent"))
}

// evictions gives the granted ones, oldest first.
func (s *witness) evictions() []sandbox.Request {
	return slices.DeleteFunc(s.w.writes(s.since), func(r sandbox.Request) bool {
		return r.Object.Subresource != "eviction" || r.Response.Code >= 300
	})
}

// requireInPlace holds for every change: no Machine or Node is deleted, and no Linux Node is written to.
func (s *witness) requireInPlace() {
	s.w.t.Helper()
	var nodes corev1.NodeList
	s.w.must(s.w.Client.List(s.w.t.Context(), &nodes, client.MatchingLabels{corev1.LabelOSStable: "linux"}))
	require.NotEmpty(s.w.t, nodes.Items)
	for _, write := range s.w.writes(s.since) {
		resource := write.Object.Resource
		deletion := strings.HasPrefix(write.Verb, "delete") && (resource == "machines" || resource == "nodes")
		onLinux := resource == "nodes" && slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return node.Name == write.Object.Name })
		require.False(s.w.t, deletion || onLinux, "%s %s", write.Verb, write.URI)
	}
}

// requireSpared requires that Winch neither cordoned nor restarted the hosts, and stopped none of their services.
func (s *witness) requireSpared(hosts ...*sandbox.Host) {
	s.w.t.Helper()
	cordoned, _ := s.nodes()
	for _, host := range hosts {
		require.NotContains(s.w.t, cordoned, host.Instance.NodeName, "cordoned")
		require.Empty(s.w.t, s.stopped(host), "services stopped on %s", host.IP())
		require.Empty(s.w.t, s.journal(host, simhost.RebootOrdered), host.IP())
	}
}

// requireUndisturbed requires that no pod could have noticed anything.
func (s *witness) requireUndisturbed() {
	s.w.t.Helper()
	s.requireInPlace()
	s.requireSpared(s.w.Hosts()...)
	require.Empty(s.w.t, s.evictions())
}

// requireRolled requires that each of the hosts, and no other, was cordoned, with at most a budget's worth out at once.
func (s *witness) requireRolled(budget int, hosts ...*sandbox.Host) {
	s.w.t.Helper()
	s.requireInPlace()
	var names []string
	for _, host := range hosts {
		names = append(names, host.Instance.NodeName)
	}
	cordoned, mostOut := s.nodes()
	require.ElementsMatch(s.w.t, names, cordoned)
	require.LessOrEqual(s.w.t, mostOut, budget, "nodes out of service at once")
}
