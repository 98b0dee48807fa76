package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/pki"
)

func TestLosingWinchLosesNoNode(t *testing.T) {
	w := newWorld(t, sandbox.Options{BYOH: 2})
	hosts := w.joinFleet(1)
	for _, host := range hosts {
		w.startPod(host, "web")
	}
	lastWeek := w.backUp()
	w.upgrade(sandbox.Upgrade{Change: []string{"kubelet.exe"}})
	w.setKubeletCA(pki.NewAuthority("this week").PEM())

	w.step("a reinstall with the key and the list finds every node, and its pinned host key", func(w world) {
		seen, pin := w.witness(), w.record(w.BYOH[0]).GetAnnotations()[sandbox.Prefix+"ssh-host-key"]
		w.reinstall()
		w.awaitShowing(1, "KeyMissing")
		w.must(w.List(w.t.Context(), w.BYOH...))
		w.must(w.SetKey(w.t.Context(), w.Key))
		w.awaitSettled(3)
		require.Equal(w.t, pin, w.record(w.BYOH[0]).GetAnnotations()[sandbox.Prefix+"ssh-host-key"])
		seen.requireUndisturbed()
	})

	for seed := range uint64(3) {
		w.step(fmt.Sprint("last week's objects restored into a new namespace in order ", seed), func(w world) {
			seen := w.witness()
			w.reinstall()
			w.restore(lastWeek, seed)
			seen.requireUndisturbed()
		})
	}

	w.step("last week's objects restored over today's, though the key has changed since", func(w world) {
		seen, today := w.witness(), sandbox.NewKey()
		w.must(w.SetKey(w.t.Context(), today))
		w.awaitKey(today, hosts...)
		w.restore(lastWeek, 3)
		w.awaitKey(w.Key, hosts...)
		seen.requireUndisturbed()
	})

	w.step("a restored record of a host that is no longer listed neither joins nor cleans it", func(w world) {
		gone := w.BYOH[1]
		w.must(w.List(w.t.Context(), w.BYOH[0]))
		w.awaitSettled(2)
		logins := gone.Show().SSHConnections
		for _, object := range lastWeek {
			if record, ok := object.(*corev1.ConfigMap); ok && record.Data["address"] == gone.IP() {
				w.putBack(record)
			}
		}
		w.awaitSettled(2)
		require.Equal(w.t, logins, gone.Show().SSHConnections)
	})
}

// backUp copies the Secrets and ConfigMaps in Winch's namespace, and the Machines.
func (w world) backUp() (objects []client.Object) {
	w.t.Helper()
	var secrets corev1.SecretList
	var configMaps corev1.ConfigMapList
	w.must(w.Client.List(w.t.Context(), &secrets, client.InNamespace(sandbox.Namespace)))
	w.must(w.Client.List(w.t.Context(), &configMaps, client.InNamespace(sandbox.Namespace)))
	machines, err := w.WindowsMachines(w.t.Context())
	w.must(err)
	for _, secret := range secrets.Items {
		objects = append(objects, &secret)
	}
	for _, configMap := range configMaps.Items {
		objects = append(objects, &configMap)
	}
	for _, machine := range machines {
		objects = append(objects, &machine)
	}
	return objects
}

// reinstall deletes the namespace under a running operator, whose pod then goes, and applies the manifests again.
func (w world) reinstall() {
	w.t.Helper()
	w.kubectl("delete", "namespace", sandbox.Namespace, "--timeout="+patience.String())
	w.Operator.Kill()
	w.must(w.Install(w.t.Context()))
	w.must(w.Operator.Start(w.t.Context()))
}

// restore puts objects back in a shuffled order, and waits until no record speaks of the past.
func (w world) restore(objects []client.Object, seed uint64) {
	w.t.Helper()
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(objects)) {
		w.putBack(objects[i])
	}
	w.until("the records to be rebuilt", func() bool {
		return !slices.ContainsFunc(w.records(), func(record sandbox.Record) bool {
			return !strings.Contains(record.GetAnnotations()[sandbox.Prefix+"memory"], w.Release().Version)
		})
	})
	w.awaitRelease()
}

// putBack creates an object from its copy, or else overwrites the one that is there.
func (w world) putBack(saved client.Object) {
	w.t.Helper()
	w.await("a turn to write "+saved.GetName(), func() error {
		err := w.overwrite(saved)
		if !apierrors.IsConflict(err) {
			w.must(err)
		}
		return err
	})
}

func (w world) overwrite(saved client.Object) error {
	object := saved.DeepCopyObject().(client.Object)
	object.SetUID("")
	object.SetResourceVersion("")
	if err := w.Client.Create(w.t.Context(), object); !apierrors.IsAlreadyExists(err) {
		return err
	}
	current := saved.DeepCopyObject().(client.Object)
	if err := w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(saved), current); err != nil {
		return err
	}
	object.SetResourceVersion(current.GetResourceVersion())
	return w.Client.Update(w.t.Context(), object)
}
