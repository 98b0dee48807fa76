package pool

import (
	"bytes"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
)

const (
	maxSteps       = 16
	maxScriptBytes = 64 << 10
)

var (
	secretType = finding.Declare("setup-secret-type", "A step names a Secret of another type than `"+names.SetupSecretType+"`")
	badScript  = finding.Declare("setup-script", "A setup Secret has no `script.ps1`, or one of more than 64 KiB")
	elsewhere  = finding.Declare("setup-namespace", "A setup Secret is not in Winch's namespace")
	extraField = finding.Declare("setup-extra-key", "A setup Secret has other keys, which no host is sent")
)

func (c *check) setup(steps []v1alpha1.SetupStep) {
	if !c.fits("spec.setup", len(steps), maxSteps) {
		return
	}
	var earlier []string
	for i, step := range steps {
		field := item("spec.setup", i)
		if len(validation.IsDNS1123Label(step.Name)) > 0 {
			c.add(badName.Deny(field+".name", step.Name, "cannot name a step; use up to 63 lower-case letters, digits and hyphens"))
		}
		c.once(field+".name", step.Name, &earlier)
		if step.Secret == names.PrivateKeySecret || step.Secret == names.KeyringSecret {
			c.add(wrongType(field+".secret", step.Secret))
		}
		c.secretName(field+".secret", step.Secret)
		c.duration(field+".timeout", step.Timeout, time.Second, 4*time.Hour)
	}
}

// secretName shows no bad value, which may be the script itself.
func (c *check) secretName(field, name string) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		c.add(badName.Deny(field, "", "cannot name a Secret; write the name alone, of one in Winch's namespace").WithHiddenValue(name))
	}
}

func wrongType(field, name string) finding.Finding {
	return secretType.Deny(field, name, "is not of type %s, so no host is sent it; create a Secret with --type=%[1]s --from-file=%s",
		names.SetupSecretType, names.SetupScriptField)
}

// Secret judges a Secret of the setup type.
func Secret(secret *corev1.Secret) finding.List {
	const field = "data[" + names.SetupScriptField + "]"
	switch script := secret.Data[names.SetupScriptField]; {
	case len(bytes.TrimSpace(script)) == 0:
		return finding.List{badScript.Deny(field, "", "is missing or empty; give the script with --from-file=%s=FILE", names.SetupScriptField)}
	case len(script) > maxScriptBytes:
		return finding.List{badScript.Deny(field, "", "has %d bytes, over the limit of %d; have it download what is large", len(script), maxScriptBytes).
			WithHiddenValue(fmt.Sprint(len(script)))}
	case len(secret.Data) > 1:
		return finding.List{extraField.Warn("data", "", "only %s goes to hosts; put all that the script needs into it", names.SetupScriptField)}
	default:
		return nil
	}
}

// SecretElsewhere warns of a setup Secret outside Winch's namespace.
func SecretElsewhere(actual, namespace string) finding.Finding {
	return elsewhere.Warn("metadata.namespace", actual, "no pool can name a Secret here; it belongs in %s", namespace)
}
