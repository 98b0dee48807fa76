package record

import (
	"context"
	"strings"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
)

// Key identifies a host by the object that holds its record.
type Key struct {
	// Listed tells a ConfigMap in the operator's namespace from a Machine.
	Listed bool
	Name   string
}

// KeyOf gives the key of the host that an object stands for, and false if it stands for none.
func KeyOf(object client.Object) (Key, bool) {
	if _, listed := object.(*corev1.ConfigMap); listed {
		return Key{Listed: true, Name: object.GetName()}, object.GetLabels()[names.RecordLabel] == "true"
	}
	return Key{Name: object.GetName()}, ManagedMachine(object)
}

// Compare orders keys by name.
func (k Key) Compare(other Key) int {
	if order := strings.Compare(k.Name, other.Name); order != 0 {
		return order
	}
	return strings.Compare(k.String(), other.String())
}

// String names the object as oc does.
func (k Key) String() string {
	if k.Listed {
		return "configmap/" + k.Name
	}
	return "machine/" + k.Name
}

// Get reads the object that the key names.
func (k Key) Get(ctx context.Context, reader client.Reader, namespace string) (client.Object, error) {
	var object client.Object = &corev1.ConfigMap{}
	key := client.ObjectKey{Namespace: namespace, Name: k.Name}
	if !k.Listed {
		object, key.Namespace = &machinev1beta1.Machine{}, names.MachineAPINamespace
	}
	if err := reader.Get(ctx, key, object); err != nil || asMirrored(object) == nil {
		return object, err
	}
	m, err := mirrorOf(ctx, reader, namespace, asMirrored(object))
	return m.view(), err
}

// Objects lists the object of every host: Machines first, then ConfigMaps. They are a cache's own, so only read them.
func Objects(ctx context.Context, reader client.Reader, namespace string) ([]client.Object, error) {
	var machines machinev1beta1.MachineList
	err := reader.List(ctx, &machines, client.InNamespace(names.MachineAPINamespace), client.MatchingLabels{names.OSIDLabel: names.Windows},
		client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	var configMaps corev1.ConfigMapList
	err = reader.List(ctx, &configMaps, client.InNamespace(namespace), client.MatchingLabels{names.RecordLabel: "true"}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	var objects []client.Object
	for i := range machines.Items {
		if ManagedMachine(&machines.Items[i]) {
			objects = append(objects, &machines.Items[i])
		}
	}
	for i := range configMaps.Items {
		objects = append(objects, &configMaps.Items[i])
	}
	return objects, layCopiesOver(ctx, reader, namespace, objects)
}
