package sandbox_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
)

// patience is for `kubectl wait`, whose own half minute is too little for a loaded machine.
const patience = "--timeout=3m"

// cluster adds to a sandbox what these tests say most often.
type cluster struct {
	*sandbox.Sandbox
	t *testing.T
}

func (c cluster) kubectl(args ...string) string {
	c.t.Helper()
	output, err := c.Kubectl(c.t.Context(), nil, args...)
	require.NoError(c.t, err)
	return output
}

func (c cluster) awaitPhases(set string, phases ...string) []machinev1beta1.Machine {
	c.t.Helper()
	var list machinev1beta1.MachineList
	require.NoError(c.t, c.Await(c.t.Context(), fmt.Sprint(set, " to have the phases ", phases), func(ctx context.Context) error {
		list = machinev1beta1.MachineList{}
		err := c.Client.List(ctx, &list, client.MatchingLabels{"machine.openshift.io/cluster-api-machineset": set})
		var found []string
		for _, machine := range list.Items {
			if len(machine.Finalizers) == 0 {
				return errors.New("a finalizer is missing")
			}
			found = append(found, ptr.Deref(machine.Status.Phase, ""))
		}
		if !assert.ObjectsAreEqual(phases, found) {
			return fmt.Errorf("they are %q", found)
		}
		return err
	}))
	return list.Items
}

func TestSimulatedControllers(t *testing.T) {
	s := sandbox.New(t, sandbox.Options{Platform: configv1.GCPPlatformType, NoKey: true})
	s.Operator.Kill()
	ctx, machineAPI := t.Context(), "--namespace="+sandbox.MachineNamespace

	t.Run("of all Warnings only the API server's false alarm about a Service is left out", func(t *testing.T) {
		c, own := cluster{s, t}, "--namespace="+sandbox.Namespace
		// To the repair controller, an IPAddress that is gone looks like one that it has not heard of yet.
		c.kubectl("delete", "ipaddress", "--wait=false", c.kubectl(own, "get", "service/winch-metrics", "-o", "jsonpath={.spec.clusterIP}"))
		require.NoError(t, s.Await(ctx, "the false alarm", func(context.Context) error {
			c.kubectl(own, "annotate", "--overwrite", "service/winch-metrics", "look-again="+rand.Text())
			if c.kubectl(own, "get", "events", "--field-selector=reason=ClusterIPNotAllocated", "-o", "name") == "" {
				return errors.New("there is none")
			}
			return nil
		}))
		for name, event := range map[string]corev1.Event{
			"other-reason":   {ReportingController: "ipallocator-repair-controller", Reason: "ClusterIPOutOfRange"},
			"other-reporter": {ReportingController: "winch", Reason: "ClusterIPNotAllocated"},
		} {
			event.Name, event.Namespace, event.InvolvedObject.Namespace, event.Type = name, sandbox.Namespace, sandbox.Namespace, corev1.EventTypeWarning
			require.NoError(t, s.Client.Create(ctx, &event))
		}
		warnings, err := s.Warnings(ctx)
		require.NoError(t, err)
		var names []string
		for _, event := range warnings {
			assert.NotEqual(t, "winch-metrics", event.InvolvedObject.Name)
			names = append(names, event.Name)
		}
		assert.Subset(t, names, []string{"other-reason", "other-reporter"})
	})

	t.Run("a Machine waits for its user data and authorizes only the key in it", func(t *testing.T) {
		c, key := cluster{s, t}, sandbox.NewKey()
		require.NoError(t, s.Apply(ctx, s.WindowsMachineSet("win", 1)))
		c.awaitPhases("win", "Provisioning")
		assert.Empty(t, s.Hosts())

		c.kubectl(machineAPI, "create", "secret", "generic", "windows-user-data", "--from-literal=userData='"+key.Line+"'")
		host, err := s.Host(c.awaitPhases("win", "Provisioned")[0].Name)
		require.NoError(t, err)
		assert.Equal(t, []string{key.Line}, host.Show().AuthorizedKeys)

		c.kubectl(machineAPI, "scale", "machineset/win", "--replicas=3")
		c.awaitPhases("win", "Provisioned", "Provisioned", "Provisioned")
		c.kubectl(machineAPI, "delete", "machineset/win")
		c.awaitPhases("win")
		assert.Empty(t, s.Hosts())
	})

	t.Run("a Machine in a zone that does not exist gets no phase and hangs in deletion", func(t *testing.T) {
		c := cluster{s, t}
		require.NoError(t, s.Apply(ctx, bytes.ReplaceAll(s.WindowsMachineSet("lost", 1), []byte(s.Zone()), []byte("us-central1-d"))))
		c.awaitPhases("lost", "")
		c.kubectl(machineAPI, "delete", "machineset/lost")
		c.awaitPhases("lost", "Deleting")
	})

	t.Run("a disruption budget holds up a Machine's deletion", func(t *testing.T) {
		c := cluster{s, t}
		machine := c.awaitPhases("demo-x7k2p-worker-a", "Running", "Running")[0]
		c.kubectl("run", "web", "--image=web", fmt.Sprintf(`--overrides={"spec":{"nodeName":%q}}`, machine.Status.NodeRef.Name))
		c.kubectl("patch", "pod/web", "--subresource=status", `-p={"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`)
		c.kubectl("create", "pdb", "web", "--selector=run=web", "--min-available=1")
		c.kubectl("wait", patience, "pdb/web", "--for=jsonpath={.status.currentHealthy}=1")
		require.NoError(t, s.Client.Delete(ctx, &machine))
		require.NoError(t, s.Await(ctx, "a refused eviction", func(context.Context) error {
			requests, err := s.Audit()
			for _, request := range requests {
				if request.Object.Subresource == "eviction" && request.Response.Code == 429 {
					return nil
				}
			}
			return errors.Join(errors.New("there is none"), err)
		}))

		c.kubectl("delete", "pdb/web")
		c.awaitPhases("demo-x7k2p-worker-a", "Running", "Running")
		assert.Error(t, s.Client.Get(ctx, client.ObjectKey{Name: machine.Status.NodeRef.Name}, &corev1.Node{}))
	})

	t.Run("the Proxy's status and trust bundles follow its spec", func(t *testing.T) {
		c := cluster{s, t}
		c.kubectl("-n", "openshift-config", "create", "configmap", "ours", "--from-literal=ca-bundle.crt=OUR ROOT")
		c.kubectl("patch", "proxy/cluster", "--type=merge", `-p={"spec":{"httpProxy":"http://proxy.sandbox.test","trustedCA":{"name":"ours"}}}`)
		c.kubectl("wait", patience, "proxy/cluster", "--for=jsonpath={.status.httpProxy}=http://proxy.sandbox.test")
		require.NoError(t, s.Await(ctx, "the bundle", func(ctx context.Context) error {
			var bundle corev1.ConfigMap
			err := s.Client.Get(ctx, client.ObjectKey{Namespace: sandbox.Namespace, Name: "trusted-ca"}, &bundle)
			if !bytes.HasSuffix([]byte(bundle.Data["ca-bundle.crt"]), []byte("OUR ROOT")) {
				return errors.Join(errors.New("it lacks the root"), err)
			}
			return nil
		}))
	})

	t.Run("Winch can be installed again after its namespace is deleted and the API server restarts", func(t *testing.T) {
		cluster{s, t}.kubectl("delete", "namespace", sandbox.Namespace)
		require.NoError(t, s.RestartAPIServer(ctx))
		require.NoError(t, s.Install(ctx))
		require.NoError(t, s.Operator.Start(ctx))
		second, err := s.AddReplica(ctx)
		require.NoError(t, err)
		assert.NotEqual(t, s.Operator.PID(), second.PID())
	})
}
