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
func (c *checker) webhooks(ctx context.Context) error {
	err := c.Get(ctx, client.ObjectKey{Name: names.WebhookConfiguration}, &admissionregistrationv1.ValidatingWebhookConfiguration{})
	if apierrors.IsNotFound(err) {
		c.report(Fail, "The ValidatingWebhookConfiguration "+names.WebhookConfiguration+" is missing",
			"Apply again the overlay or file from which you installed Winch. Under OLM apply nothing: a running operator puts it back.")
		return nil
	}
	if err != nil {
		return err
	}
	probes, err := c.probes(ctx)
	if err != nil {
		return err
	}
	var refused, unanswered []string
	for _, probe := range probes {
		// Admission comes before storage, so a name that is taken has been admitted. A webhook that fails closed gives an
		// internal error.
		switch err := c.Create(ctx, probe.object, client.DryRunAll); {
		case err == nil, apierrors.IsAlreadyExists(err), apierrors.IsInternalError(err):
			unanswered = append(unanswered, probe.name)
		case strings.Contains(err.Error(), refusedByWinch):
			refused = append(refused, probe.name)
		default:
			c.report(Warn, "A dry run of a bad "+probe.name+" was stopped before Winch could answer: "+err.Error(), "Try again as a cluster administrator.")
		}
	}
	if len(unanswered) > 0 && !c.running {
		c.report(Fail, "Most mistakes are admitted while Winch is not running", `Fix what the check "operator" found.`)
	} else if len(unanswered) > 0 {
		c.report(Fail, "Winch did not answer dry runs of a bad "+strings.Join(unanswered, ", "),
			"The API server must reach a ready pod of Winch on port 9443. "+c.seePods())
	}
	c.pass("Refused dry runs of a bad %s", strings.Join(refused, ", "))
	return nil
}

type probe struct {
	name   string
	object client.Object
}

func (c *checker) probes(ctx context.Context) ([]probe, error) {
	const probeName = "winch-doctor"
	junk := map[string]string{probeName: probeName}
	probes := []probe{
		{"key", &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: names.PrivateKeySecret}, StringData: junk}},
		{"user data", &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: names.MachineAPINamespace, Name: names.UserDataSecret}, StringData: junk}},
		{"list", &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: names.InstanceList}, Data: junk}},
		{"Node", &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: probeName, Annotations: map[string]string{names.PubKeyHash: probeName}}}},
	}
	// Machine API's own webhook would refuse a MachineSet made from nothing.
	sets, err := c.listMachineSets(ctx)
	if err != nil || len(sets) == 0 {
		return probes, err
	}
	set := &machinev1beta1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: names.MachineAPINamespace, Name: probeName}, Spec: sets[0].Spec}
	set.Spec.Selector = metav1.LabelSelector{MatchLabels: map[string]string{names.OSIDLabel: strings.ToLower(names.Windows)}}
	set.Spec.Template.Labels = set.Spec.Selector.MatchLabels
	return append(probes, probe{"MachineSet", set}), nil
}
