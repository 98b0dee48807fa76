package sandbox

import (
	"context"
	"fmt"
	"slices"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Prefix starts Winch's labels and annotations.
const Prefix = "windowsmachineconfig.openshift.io/"

// Record is a Windows Machine, or the ConfigMap of a listed host, with what Winch says of it.
type Record struct {
	client.Object
	State, Reason, Message string
}

// String is for the message of a failed wait.
func (r Record) String() string {
	return fmt.Sprintf("\n%s: %s %s %s", r.GetName(), r.State, r.Reason, r.Message)
}

// Records gives Machines first, and each kind in the order of its names.
func (s *Sandbox) Records(ctx context.Context) ([]Record, error) {
	machines, err := s.WindowsMachines(ctx)
	if err != nil {
		return nil, err
	}
	var listed corev1.ConfigMapList
	if err := s.Client.List(ctx, &listed, client.InNamespace(Namespace), client.MatchingLabels{Prefix + "record": "true"}); err != nil {
		return nil, err
	}
	var records []Record
	add := func(object client.Object) {
		said := object.GetAnnotations()
		records = append(records, Record{object, said[Prefix+"state"], said[Prefix+"state-reason"], said[Prefix+"state-message"]})
	}
	for i := range machines {
		add(&machines[i])
	}
	for i := range listed.Items {
		add(&listed.Items[i])
	}
	return records, nil
}

// AwaitReady waits until there are exactly that many records, and all are Ready.
func (s *Sandbox) AwaitReady(ctx context.Context, count int) error {
	return s.Await(ctx, "hosts to be Ready", func(ctx context.Context) error {
		records, err := s.Records(ctx)
		if err != nil {
			return err
		}
		if behind := slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return r.State == "Ready" }); len(behind) > 0 {
			return fmt.Errorf("%d are not: %v", len(behind), behind[:min(len(behind), 10)])
		}
		return expect(len(records), count, "have a record")
	})
}

// WindowsMachines lists the Machines that are labelled as such.
func (s *Sandbox) WindowsMachines(ctx context.Context) ([]machinev1beta1.Machine, error) {
	var list machinev1beta1.MachineList
	err := s.Client.List(ctx, &list, client.InNamespace(MachineNamespace), client.MatchingLabels{"machine.openshift.io/os-id": "Windows"})
	return list.Items, err
}

// WindowsNodes lists the Nodes whose kubelets say that they run on Windows.
func (s *Sandbox) WindowsNodes(ctx context.Context) ([]corev1.Node, error) {
	var list corev1.NodeList
	err := s.Client.List(ctx, &list, client.MatchingLabels{corev1.LabelOSStable: "windows"})
	return list.Items, err
}

// List makes windows-instances name exactly these hosts, by address.
func (s *Sandbox) List(ctx context.Context, hosts ...*Host) error {
	list := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "windows-instances"}, Data: map[string]string{}}
	for _, host := range hosts {
		list.Data[host.IP()] = "username=" + host.User()
	}
	return s.Put(ctx, list)
}
