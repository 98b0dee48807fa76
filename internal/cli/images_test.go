package cli

import (
	"fmt"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

func imageWorld(t *testing.T) *world {
	w := healthyWorld(t)
	w.apply([]byte(`{"apiVersion": "config.openshift.io/v1", "kind": "ImageTagMirrorSet", "metadata": {"name": "shop"}, "spec": {"imageTagMirrors": [
		{"source": "shop.example/web", "mirrors": ["registry.sandbox.test/copy", "lab.example/web"]},
		{"source": "shop.example/secret", "mirrors": ["lab.example/secret"], "mirrorSourcePolicy": "NeverContactSource"}]}}`))
	alter(w, &configv1.Image{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}}, func(image *configv1.Image) {
		image.Spec.RegistrySources = configv1.RegistrySources{InsecureRegistries: []string{"lab.example"}, BlockedRegistries: []string{"docker.io"}}
	})
	alter(w, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-config", Name: "pull-secret"}}, func(secret *corev1.Secret) {
		secret.Data = map[string][]byte{".dockerconfigjson": []byte(`{"auths": {"registry.sandbox.test": {"username": "u", "password": "pull-password"}}}`)}
	})
	return w
}

var someDigest = fmt.Sprintf("@sha256:%064d", 0)

func TestDescribeSaysWhereAnImageComesFrom(t *testing.T) {
	w := imageWorld(t)
	assert.Equal(t, `ORDER   FROM                           LOGIN                                NOTE
1       registry.sandbox.test/copy:1   pull-secret: registry.sandbox.test   mirror
2       lab.example/web:1              none                                 mirror, insecure
3       shop.example/web:1             the pod's imagePullSecrets           source
`, w.ok("describe", "win-a", "--image", " Shop.example/web:1\r\n"))
	assert.Regexp(t, `not contacted: .*NeverContactSource\nNo place is left`, w.ok("describe", "win-a", "--image", "shop.example/secret:1"+someDigest))
	assert.Contains(t, w.ok("describe", "win-a", "--image", "busybox"), "docker.io/library/busybox:latest is refused: it is in blockedRegistries")
	assert.Contains(t, w.fails("describe", "win-a", "--image", "https://shop.example/web"), "is not an image's name")
	assert.Contains(t, w.fails("describe", "win-a", "--image", ""), "is not an image's name")

	structured := w.ok("describe", "win-a", "--image", "shop.example/web:1", "-o", "json")
	assert.Contains(t, structured, `"login": "registry.sandbox.test"`)
	assert.NotContains(t, structured, "pull-password")

	w.machine("held", in(statemachine.Ready, reason.Paused, 0), func(r *record.Record) { r.Applied.Live = "older" })
	assert.Contains(t, w.ok("describe", "held", "--image", "busybox"), "may still have older ones")
}

func TestDoctorNamesTheRunningImagesThatTheRulesWouldRefuse(t *testing.T) {
	w := imageWorld(t)
	var nodes corev1.NodeList
	require.NoError(t, w.List(t.Context(), &nodes, inventory.WindowsNodes))
	run := func(name, node, image string, phase corev1.PodPhase) {
		w.create(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Image: image}}}, Status: corev1.PodStatus{Phase: phase},
		})
	}
	windows := nodes.Items[0].Name
	run("web", windows, "shop.example/web:1", corev1.PodRunning)
	run("on-linux", "linux", "alpine", corev1.PodRunning)
	run("ended", windows, "redis", corev1.PodSucceeded)
	assert.Regexp(t, `ok +images`, w.ok("doctor"))

	run("tools", windows, "busybox", corev1.PodRunning)
	run("secret", windows, "shop.example/secret"+someDigest, corev1.PodRunning)
	w.create(&configv1.ClusterImagePolicy{ObjectMeta: metav1.ObjectMeta{Name: "signed"}, Spec: configv1.ClusterImagePolicySpec{Scopes: []configv1.ImageScope{"shop.example/web"}}},
		&configv1.ImagePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "elsewhere"}, Spec: configv1.ImagePolicySpec{Scopes: []configv1.ImageScope{"shop.example"}}})
	w.apply([]byte(`{"apiVersion": "config.openshift.io/v1", "kind": "ImageDigestMirrorSet", "metadata": {"name": "microsoft"}, "spec": {"imageDigestMirrors": [
		{"source": "mcr.microsoft.com", "mirrors": ["lab.example"], "mirrorSourcePolicy": "NeverContactSource"}]}}`))
	report := w.ok("doctor")
	assert.Regexp(t, `refuse to pull docker.io/library/busybox:latest, since it is in blockedRegistries.*shop/tools`, report)
	assert.Regexp(t, `refuse to pull shop.example/secret@.*it has no mirror.*shop/secret`, report)
	assert.Regexp(t, `ClusterImagePolicy signed .* shop.example/web:1`, report)
	assert.Regexp(t, `microsoft: .*cannot pull the pause image.*\n.*oc edit imagedigestmirrorset.config.openshift.io microsoft`, report)
	assert.NotContains(t, report, "elsewhere")
}
