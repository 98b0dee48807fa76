package doctor

import (
	"context"
	"strings"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
)

// refusedByWinch is how the API server reports a refusal by a webhook whose name ends in Winch's domain.
var refusedByWinch = strings.TrimSuffix(names.Prefix, "/") + `" denied the request`

// webhooks sends each one a mistake as a dry run. Only a refusal proves the whole path, since most fail open.
func (e *exam) webhooks(ctx context.Context) error {
	err := e.Get(ctx, client.ObjectKey{Name: names.WebhookConfiguration}, &admissionregistrationv1.ValidatingWebhookConfiguration{})
	if apierrors.IsNotFound(err) {
		e.report(Fail, "The ValidatingWebhookConfiguration "+names.WebhookConfiguration+" is missing", reapply)
		return nil
	}
	if err != nil {
		return err
	}
	mistakes, err := e.mistakes(ctx)
	if err != nil {
		return err
	}
	var refused, unanswered []string
	for _, mistake := range mistakes {
		// Admission comes before storage, so a name that is taken has been admitted. A webhook that fails closed gives an
		// internal error.
		switch err := e.Create(ctx, mistake.object, client.DryRunAll); {
		case err == nil, apierrors.IsAlreadyExists(err), apierrors.IsInternalError(err):
			unanswered = append(unanswered, mistake.name)
		case strings.Contains(err.Error(), refusedByWinch):
			refused = append(refused, mistake.name)
		default:
			e.report(Warn, "A dry run of a bad "+mistake.name+" was stopped before Winch could answer: "+err.Error(), "Try again as a cluster administrator.")
		}
	}
	if len(unanswered) > 0 {
		e.report(Fail, "Winch did not answer dry runs of a bad "+strings.Join(unanswered, ", "),
			"The API server must reach a ready pod of Winch on port 9443. "+e.seePods())
	}
	e.otherwise("Refused dry runs of a bad %s", strings.Join(refused, ", "))
	return nil
}

type mistake struct {
	name   string
	object client.Object
}

func (e *exam) mistakes(ctx context.Context) ([]mistake, error) {
	const probe = "winch-doctor"
	junk := map[string]string{probe: probe}
	mistakes := []mistake{
		{"key", &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: e.namespace, Name: names.PrivateKeySecret}, StringData: junk}},
		{"user data", &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: names.MachineAPINamespace, Name: names.UserDataSecret}, StringData: junk}},
		{"list", &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: e.namespace, Name: names.InstanceList}, Data: junk}},
		{"Node", &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: probe, Annotations: map[string]string{names.PubKeyHash: probe}}}},
	}
	// Machine API's own webhook would refuse a MachineSet made from nothing.
	sets, err := e.listMachineSets(ctx)
	if err != nil || len(sets) == 0 {
		return mistakes, err
	}
	set := &machinev1beta1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: names.MachineAPINamespace, Name: probe}, Spec: sets[0].Spec}
	set.Spec.Selector = metav1.LabelSelector{MatchLabels: map[string]string{names.OSIDLabel: strings.ToLower(names.Windows)}}
	set.Spec.Template.Labels = set.Spec.Selector.MatchLabels
	return append(mistakes, mistake{"MachineSet", set}), nil
}
