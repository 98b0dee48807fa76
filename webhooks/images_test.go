package webhooks

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/finding/findingtest"
	"github.com/winch-operator/winch/internal/rules/images"
)

func imageObject(apiVersion, kind, metadata, spec string) client.Object {
	text := "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {" + metadata + "}, spec: {" + spec + "}}"
	return must(runtime.Decode(anyKind, must(yaml.YAMLToJSON([]byte(text))))).(client.Object)
}

func mirrorSet(by, name, rules string) client.Object {
	return imageObject("config.openshift.io/v1", "Image"+by+"MirrorSet", "name: "+name, "image"+by+"Mirrors: ["+rules+"]")
}

func imageSettings(metadata, sources string) client.Object {
	return imageObject("config.openshift.io/v1", "Image", "name: cluster, "+metadata, "registrySources: {"+sources+"}")
}

func TestRegistrySettingsThatWindowsCannotFollowDrawAWarning(t *testing.T) {
	const (
		never  = `{source: mcr.microsoft.com, mirrors: [m.example], mirrorSourcePolicy: NeverContactSource}`
		direct = "annotations: {windowsmachineconfig.openshift.io/direct-pulls: "
	)
	pause := mirrorSet("Tag", "pause", `{source: mcr.microsoft.com/oss/kubernetes/pause, mirrors: [m.example/pause]}`)
	policy := func(rules string) client.Object {
		return imageObject("operator.openshift.io/v1alpha1", "ImageContentSourcePolicy", "name: old", "repositoryDigestMirrors: ["+rules+"]")
	}
	var examples finding.List
	for _, c := range []struct {
		name    string
		stored  []client.Object
		applied client.Object
		want    string
	}{
		{"digests only, and never the source", nil, mirrorSet("Digest", "all", never), "cannot pull the pause image"},
		{"beside a mirror of the pause image", []client.Object{pause}, mirrorSet("Digest", "all", never), ""},
		{"whose rule is taken away", []client.Object{pause, mirrorSet("Digest", "all", never)}, mirrorSet("Tag", "pause", ""), "after this change"},
		{"another set while it is cut off", []client.Object{mirrorSet("Digest", "all", never)}, mirrorSet("Tag", "other", ""), ""},
		{"tags, and never the source", nil, mirrorSet("Tag", "all", never), ""},
		{"another repository", nil, mirrorSet("Digest", "one", `{source: mcr.microsoft.com/shop, mirrors: [m.example], mirrorSourcePolicy: NeverContactSource}`), ""},
		{"a more specific rule for digests", []client.Object{mirrorSet("Tag", "all", never)}, policy(`{source: mcr.microsoft.com/oss, mirrors: [m.example]}`), "hides the rule"},
		{"a URL", nil, imageSettings("", `insecureRegistries: ["https://lab.example"]`), "without https://"},
		{"a URL as a mirror", nil, policy(`{source: s.example, mirrors: ["https://m.example"]}`), "mirrors[0]"},
		{"a device's name", nil, mirrorSet("Tag", "aux", `{source: aux.example, mirrors: [m.example]}`), "cannot name a directory"},
		{"the lists", nil, imageSettings("", `blockedRegistries: [mcr.microsoft.com, "*.example", "s.example/app:1"]`), ""},
		{"short names", nil, imageSettings("", `containerRuntimeSearchRegistries: [s.example]`), "full names"},
		{"direct pulls", nil, imageSettings(direct+`"true"}`, ""), "only roughly"},
		{"a slip in that annotation", nil, imageSettings(direct+`"on"}`, ""), "has no effect"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var stored []client.Object
			for _, object := range c.stored {
				stored = append(stored, object.DeepCopyObject().(client.Object))
			}
			if response := onGCP(stored...).ask("/images", creation(c.applied)); c.want == "" {
				requireSilent(t, response)
			} else {
				requireWarned(t, response, c.want)
				require.LessOrEqual(t, len(response.Warnings[0]), 256, "a longer warning may be cut")
			}
		})
		examples = append(examples, images.Check(c.stored, c.applied)...)
	}
	findingtest.Documented(t, "images", examples)
}

func TestDeletingThePauseImagesLastMirrorDrawsAWarning(t *testing.T) {
	pause := func() client.Object {
		return mirrorSet("Tag", "pause", `{source: mcr.microsoft.com/oss/kubernetes/pause, mirrors: [m.example/pause]}`)
	}
	never := mirrorSet("Digest", "all", `{source: mcr.microsoft.com, mirrors: [m.example], mirrorSourcePolicy: NeverContactSource}`)
	deletion := creation(pause())
	deletion.Operation, deletion.OldObject, deletion.Object = admissionv1.Delete, deletion.Object, runtime.RawExtension{}
	requireWarned(t, onGCP(pause(), never).ask("/images", deletion), "cannot pull the pause image")
	requireSilent(t, onGCP(pause()).ask("/images", deletion))
}

func TestDirectPullsNameEachRuleThatIsLost(t *testing.T) {
	direct := func() client.Object {
		return imageSettings(`annotations: {windowsmachineconfig.openshift.io/direct-pulls: "true"}`, "")
	}
	set := func() client.Object {
		return mirrorSet("Tag", "shop", `{source: a.example/web, mirrors: [m.example/copy/web, m.example/renamed]},
			{source: "*.b.example", mirrors: [m.example]},
			{source: c.example/web, mirrors: [m.example/web], mirrorSourcePolicy: NeverContactSource},
			{source: d.example, mirrors: [m.example/d], mirrorSourcePolicy: NeverContactSource}`)
	}
	requireSilent(t, onGCP().ask("/images", creation(set())))
	annotated, applied := onGCP(set()).ask("/images", creation(direct())).Warnings, onGCP(direct()).ask("/images", creation(set())).Warnings
	require.Len(t, annotated, 4)
	require.Contains(t, annotated[1], "ImageTagMirrorSet shop")
	for _, warnings := range [][]string{annotated[1:], applied} {
		require.Regexp(t, `^.*m.example/renamed.*renames.*\n.*b.example.*ignore.*\n.*c.example/web.*NeverContactSource.*$`, strings.Join(warnings, "\n"))
	}
}
