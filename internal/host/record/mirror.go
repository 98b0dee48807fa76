package record

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
)

// A Machine is mirrored when Cluster API has a twin of it. While Cluster API has authority, a controller of
// OpenShift's overwrites the Machine's annotations with the twin's. So Winch keeps a copy of its own annotations on a
// ConfigMap, and for that time reads and writes only the copy. Key.Get and Objects lay it over the Machine, so that
// no reader needs to know.

// copyPrefix starts the name of a copy. The rest is the Machine's.
const copyPrefix = "winch-machine-"

// The data of a copy: which Machine it is of, and who had authority when it was written.
const (
	machineUIDKey = "machineUID"
	authorityKey  = "authority"
)

const machineAPI = machinev1beta1.MachineAuthorityMachineAPI

// mirror is a mirrored Machine as the API server has it, with its copy. That has no resource version if it does not exist.
type mirror struct {
	machine *machinev1beta1.Machine
	copy    *corev1.ConfigMap
}

// asMirrored gives nil for anything but a mirrored Machine.
func asMirrored(object client.Object) *machinev1beta1.Machine {
	if machine, ok := object.(*machinev1beta1.Machine); ok && machine.Status.AuthoritativeAPI != "" {
		return machine
	}
	return nil
}

func emptyCopy(namespace, machine string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: copyPrefix + machine}}
}

func mirrorOf(ctx context.Context, reader client.Reader, namespace string, machine *machinev1beta1.Machine) (mirror, error) {
	m := mirror{machine, emptyCopy(namespace, machine.Name)}
	return m, client.IgnoreNotFound(reader.Get(ctx, client.ObjectKeyFromObject(m.copy), m.copy))
}

// copiedUnder says who had authority when the copy was written. It is empty if there is no copy of this very Machine.
func (m mirror) copiedUnder() machinev1beta1.MachineAuthority {
	if m.copy.Data[machineUIDKey] != string(m.machine.UID) {
		return ""
	}
	return machinev1beta1.MachineAuthority(m.copy.Data[authorityKey])
}

// view gives the Machine with the annotations that count, and the resource version of the object that last took them.
func (m mirror) view() *machinev1beta1.Machine {
	view, copied := m.machine.DeepCopy(), m.copiedUnder()
	switch {
	case copied != "" && copied != machineAPI:
		// This holds even once authority is back with Machine API, until Store has put the record back on the Machine.
		setOurs(view, ours(m.copy))
		view.ResourceVersion, view.Status.AuthoritativeAPI = m.copy.ResourceVersion, copied
	case m.machine.Status.AuthoritativeAPI == machineAPI:
	case copied != "":
		setOurs(view, ours(m.copy))
	default:
		// The twin's annotations are only ever added to, so a request that came back from it may have been served long ago.
		delete(view.Annotations, names.RebootRequired)
		// The last write may have been to a copy that is lost, and no version of the Machine need ever be later than that.
		view.ResourceVersion = ""
	}
	return view
}

// layCopiesOver replaces each mirrored Machine by its view.
func layCopiesOver(ctx context.Context, reader client.Reader, namespace string, objects []client.Object) error {
	if !slices.ContainsFunc(objects, func(object client.Object) bool { return asMirrored(object) != nil }) {
		return nil
	}
	var list corev1.ConfigMapList
	err := reader.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{names.RecordCopyLabel: "true"}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	copies := map[string]*corev1.ConfigMap{}
	for i := range list.Items {
		copies[list.Items[i].Name] = &list.Items[i]
	}
	for i, object := range objects {
		if machine := asMirrored(object); machine != nil {
			objects[i] = mirror{machine, cmp.Or(copies[copyPrefix+machine.Name], &corev1.ConfigMap{})}.view()
		}
	}
	return nil
}

// CopyOf gives the key of the Machine whose copy an object is, and false if it is none.
func CopyOf(object metav1.Object) (Key, bool) {
	name, named := strings.CutPrefix(object.GetName(), copyPrefix)
	return Key{Name: name}, named && object.GetLabels()[names.RecordCopyLabel] == "true"
}

// Holder gives the object to annotate, for one that Key.Get or Objects gave.
func Holder(object client.Object, namespace string) client.Object {
	if machine := asMirrored(object); machine != nil && machine.Status.AuthoritativeAPI != machineAPI {
		return emptyCopy(namespace, machine.Name)
	}
	return object
}

// ReadOn gives the record of an object as its Holder has it.
func ReadOn(holder, object metav1.Object) Record {
	return Read(&metav1.ObjectMeta{UID: object.GetUID(), Annotations: holder.GetAnnotations()})
}

// DeleteCopy is for a host whose record is gone. No owner can do that, since the Machine is in another namespace.
func (k Key) DeleteCopy(ctx context.Context, c client.Client, namespace string) error {
	if k.Listed {
		return nil
	}
	copied := emptyCopy(namespace, k.Name)
	err := c.Get(ctx, client.ObjectKeyFromObject(copied), copied)
	if _, isCopy := CopyOf(copied); isCopy {
		err = c.Delete(ctx, copied, client.Preconditions{ResourceVersion: &copied.ResourceVersion})
	}
	return client.IgnoreNotFound(err)
}

func isOurs(key, _ string) bool { return names.Ours(key) }

// ours gives Winch's annotations, the administrator's switches among them.
func ours(object metav1.Object) map[string]string {
	annotations := maps.Clone(object.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, value string) bool { return !isOurs(key, value) })
	return annotations
}

func setOurs(object metav1.Object, wanted map[string]string) {
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	maps.DeleteFunc(annotations, isOurs)
	maps.Copy(annotations, wanted)
	object.SetAnnotations(annotations)
}
