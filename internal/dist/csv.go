package dist

import (
	"encoding/base64"
	"fmt"

	"github.com/blang/semver/v4"
	"github.com/operator-framework/api/pkg/lib/version"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/release"
)

const (
	summary             = "Turns Windows Server machines into OpenShift worker nodes."
	examplesAnnotation  = "alm-examples"
	skipRangeAnnotation = "olm.skipRange"
	maxOpenShift        = "olm.maxOpenShiftVersion"
	feature             = "features.operators.openshift.io/"
)

// icon is a drum with a rope and a hook.
var icon = olm.Icon{MediaType: "image/svg+xml", Data: base64.StdEncoding.EncodeToString([]byte(
	`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 64 64" fill="none" stroke="#0b6bcb" stroke-width="5" stroke-linecap="round">` +
		`<circle cx="28" cy="22" r="16"/><circle cx="28" cy="22" r="3"/><path d="M44 22v24a7 7 0 1 0 7 7"/></svg>`))}

func csvName(v semver.Version) string { return names.Operator + ".v" + v.String() }

// newCSV gives all of a ClusterServiceVersion that does not come from the manifests.
func newCSV(v semver.Version, r release.Release) *olm.ClusterServiceVersion {
	return &olm.ClusterServiceVersion{
		TypeMeta: metav1.TypeMeta{APIVersion: olm.ClusterServiceVersionAPIVersion, Kind: olm.ClusterServiceVersionKind},
		ObjectMeta: metav1.ObjectMeta{Name: csvName(v), Annotations: map[string]string{
			"description": summary, "repository": homepage, "categories": "OpenShift Optional", "capabilities": "Seamless Upgrades",
			examplesAnnotation:  "[]",
			skipRangeAnnotation: ">=0.0.0-0 <" + v.String(),
			"olm.properties":    fmt.Sprintf(`[{"type":%q,"value":%q}]`, maxOpenShift, r.Last()),

			"operatorframework.io/cluster-monitoring": "true",

			feature + "disconnected": "true", feature + "proxy-aware": "true", feature + "tls-profiles": "true",
			// To Red Hat, this one means RHEL's own cryptography, which neither build has.
			feature + "fips-compliant": "false",
			feature + "cnf":            "false", feature + "cni": "false", feature + "csi": "false",
			feature + "token-auth-aws": "false", feature + "token-auth-azure": "false", feature + "token-auth-gcp": "false",
		}},
		Spec: olm.ClusterServiceVersionSpec{
			Version: version.OperatorVersion{Version: v}, MinKubeVersion: fmt.Sprintf("1.%d.0", r.Kubernetes), Maturity: "alpha",
			DisplayName: "Winch", Icon: []olm.Icon{icon}, Keywords: []string{"windows", "nodes"},
			Description: fmt.Sprintf("%s This channel has the node programs of OpenShift %s.\n\n"+
				"After you install it, create the Secret `%s` in its namespace, as [the manual](%s/blob/main/docs/olm.md) shows. "+
				"Winch is not a Red Hat product.", summary, r.Name(), names.PrivateKeySecret, homepage),
			Provider: olm.AppLink{Name: "Winch", URL: homepage}, Links: []olm.AppLink{{Name: "Source and manual", URL: homepage}},
			InstallStrategy: olm.NamedInstallStrategy{StrategyName: olm.InstallStrategyNameDeployment},
			// In any wider mode, OLM would widen Winch's Role too, and with it the right to read Secrets.
			InstallModes: []olm.InstallMode{
				{Type: olm.InstallModeTypeOwnNamespace, Supported: true}, {Type: olm.InstallModeTypeSingleNamespace},
				{Type: olm.InstallModeTypeMultiNamespace}, {Type: olm.InstallModeTypeAllNamespaces},
			},
		},
	}
}
