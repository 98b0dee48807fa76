package realnode

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/registry"
	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/pki"
	"github.com/winch-operator/winch/test/wine"
)

const rulesFile, registriesDir = `C:\k\containerd\registry-rules.json`, `C:\k\containerd\registries`

// registries are the real ones that a test pulls from. All have the host's own address, which is on the loopback interface:
// containerd would excuse a registry on 127.0.0.0/8 from TLS.
type registries struct {
	// Rules forbid parts of guarded, and nothing of open. Both want a pod's login, one by token and one by Basic.
	guarded, open *registry.Registry
	// tokens has a login for each of two paths, and basic one for all.
	tokens, basic *registry.Registry
	// plain has no TLS, and selfSigned a certificate that nobody trusts.
	plain, selfSigned *registry.Registry
	// silent accepts connections, and never answers.
	silent string
	// proxied is a name of basic that only the cluster's proxy knows.
	proxied string
}

func (r registries) all() []*registry.Registry {
	return []*registry.Registry{r.guarded, r.open, r.tokens, r.basic, r.plain, r.selfSigned}
}

func (w world) startRegistries() registries {
	authority := pki.NewAuthority("registries")
	start := func(config registry.Config) *registry.Registry {
		config.Address = wine.Address
		return registry.Start(w.t, config)
	}
	silent, err := net.Listen("tcp", wine.Address.String()+":0")
	w.must(err)
	w.t.Cleanup(func() { _ = silent.Close() })
	r := registries{
		guarded:    start(registry.Config{Authority: authority, TokenUsers: map[string]string{"pod": "private"}}),
		open:       start(registry.Config{Authority: authority, BasicUser: "pod"}),
		tokens:     start(registry.Config{Authority: authority, TokenUsers: map[string]string{"red": "red", "blue": "blue"}}),
		basic:      start(registry.Config{Authority: authority, BasicUser: "mirror"}),
		plain:      start(registry.Config{}),
		selfSigned: start(registry.Config{Authority: pki.NewAuthority("unknown")}),
		silent:     silent.Addr().String(),
	}
	_, port, _ := net.SplitHostPort(r.basic.Host)
	r.proxied = registry.Name + ":" + port
	w.patch("proxy/cluster", fmt.Sprintf(`spec: {httpsProxy: %q, noProxy: %q}`, w.startProxy(r.proxied, r.basic.Host), wine.Address))
	fill := strings.NewReplacer("PROXIED", r.proxied, "GUARDED", r.guarded.Host, "OPEN", r.open.Host, "TOKENS", r.tokens.Host, "BASIC", r.basic.Host,
		"PLAIN", r.plain.Host, "SELF", r.selfSigned.Host, "SILENT", r.silent, "PASSWORD", registry.Password).Replace
	w.patch("controllerconfig/machine-config-controller", fmt.Sprintf(`spec: {imageRegistryBundleUserData: [{file: registries, data: %q}]}`,
		base64.StdEncoding.EncodeToString(authority.PEM())))
	w.patch("secret/pull-secret", fill(`stringData: {.dockerconfigjson: '{"auths": {"BASIC": {"username": "mirror", "password": "PASSWORD"},
  "PROXIED": {"username": "mirror", "password": "PASSWORD"},
  "TOKENS": {"username": "blue", "password": "PASSWORD"}, "TOKENS/red": {"username": "red", "password": "PASSWORD"}}}'}`), "--namespace=openshift-config")
	w.patch("image.config/cluster", fill(`spec: {registrySources: {blockedRegistries: ["GUARDED/blocked", "BASIC/blocked"], insecureRegistries: ["PLAIN", "SELF/lab"]}}`))
	_, err = w.Kubectl(w.t.Context(), []byte(fill(mirrorRules)), "apply", "--filename=-")
	w.must(err)
	return r
}

// startProxy gives the URL of a proxy that connects to one address, for those who ask for it by a name.
func (w world) startProxy(name, address string) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodConnect || request.Host != name {
			response.WriteHeader(http.StatusBadGateway)
			return
		}
		far, err := net.Dial("tcp", address)
		if !assert.NoError(w.t, err) {
			return
		}
		near, _, _ := http.NewResponseController(response).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
		_, _ = io.Copy(near, far)
		_ = near.Close()
	}))
	w.t.Cleanup(proxy.Close)
	return proxy.URL
}

const mirrorRules = `
apiVersion: config.openshift.io/v1
kind: ImageTagMirrorSet
metadata: {name: tags}
spec:
  imageTagMirrors:
  - {source: "GUARDED/tools/storage/driver", mirrors: ["TOKENS/red/driver"], mirrorSourcePolicy: NeverContactSource}
  - {source: "GUARDED/shop", mirrors: ["TOKENS/blue"]}
  - {source: "OPEN/app", mirrors: ["BASIC/first", "PLAIN/second"]}
  - {source: "OPEN/slow", mirrors: ["SILENT/slow", "BASIC/slow"]}
  - {source: "OPEN/far", mirrors: ["PROXIED/far"]}
  - {source: "OPEN/fitting", mirrors: ["BASIC/copy/fitting"]}
  - {source: mcr.microsoft.com/oss/kubernetes/pause, mirrors: ["BASIC/pause"], mirrorSourcePolicy: NeverContactSource}
---
apiVersion: operator.openshift.io/v1alpha1
kind: ImageContentSourcePolicy
metadata: {name: digests}
spec:
  repositoryDigestMirrors:
  - {source: "OPEN/app", mirrors: ["TOKENS/blue/digests"]}
`

const wildcardRule = `
apiVersion: config.openshift.io/v1
kind: ImageTagMirrorSet
metadata: {name: wildcard}
spec: {imageTagMirrors: [{source: "*.wild.test", mirrors: ["%s/wild"]}]}
`

func (w world) agentService(verb string) {
	w.t.Helper()
	_, err := w.Wine.Run("net", verb, "winch-agent")
	w.must(err)
}

func (w world) patch(object, patch string, flags ...string) {
	w.t.Helper()
	_, err := w.Kubectl(w.t.Context(), nil, append([]string{"patch", object, "--type=merge", "--patch=" + patch}, flags...)...)
	w.must(err)
}

// awaitHostsTOML waits for text in the file for a registry, or for the default one.
func (w world) awaitHostsTOML(host, text string) {
	w.t.Helper()
	if name, port, found := strings.Cut(host, ":"); found {
		host = name + "_" + port + "_"
	}
	w.awaitLogged(registriesDir+`\`+host+`\hosts.toml`, text, 1)
}

// outcome is what one pull did at each registry.
type outcome struct {
	err      error
	requests map[*registry.Registry][]registry.Request
}

// pull also checks that no registry was shown a credential that it does not know, such as the agent's secret.
func (w world) pull(r registries, image string, login ...string) outcome {
	w.t.Helper()
	for _, each := range r.all() {
		each.Took()
	}
	o := outcome{w.Wine.Pull(w.t.Context(), image, login...), map[*registry.Registry][]registry.Request{}}
	own := map[*registry.Registry][]string{r.guarded: {"pod", "token"}, r.open: {"pod"}, r.tokens: {"red", "blue", "token"}, r.basic: {"mirror"}}
	for _, each := range r.all() {
		for _, request := range each.Took() {
			o.requests[each] = append(o.requests[each], request)
			if request.Authorization != "" {
				assert.Contains(w.t, own[each], request.Authorization, "%s was sent a stranger's credential in %v", each.Host, request)
			}
		}
	}
	return o
}

// came checks that a pull ended well, got the image from one repository, and asked no registries but these others.
func (o outcome) came(t testing.TB, image registry.Image, from *registry.Registry, repository string, others ...*registry.Registry) {
	t.Helper()
	require.NoError(t, o.err, "%v", o.requests)
	assert.True(t, o.got(from, "/v2/"+repository+"/blobs/"+image.Blobs[0]), "%v", o.requests)
	for each, requests := range o.requests {
		assert.True(t, each == from || slices.Contains(others, each), "%s got %v", each.Host, requests)
	}
}

func (o outcome) got(at *registry.Registry, path string) bool {
	return slices.ContainsFunc(o.requests[at], func(r registry.Request) bool {
		return r.Method == http.MethodGet && r.Path == path && r.Status == http.StatusOK
	})
}

func TestImagesComeFromWhereTheRulesSay(t *testing.T) {
	wine.Need(t, "docker-registry")
	whole := world{sandbox.New(t, sandbox.Options{Wine: true}), t}
	r := whole.startRegistries()
	whole.must(whole.ListWine(t.Context()))
	whole.awaitServing()
	step := func(name string, run func(*testing.T, world)) {
		t.Run(name, func(t *testing.T) { run(t, world{whole.Sandbox, t}) })
	}
	const tag = ":" + registry.Tag
	pod := []string{"pod", registry.Password}
	mirrored := func(t *testing.T, w world) {
		t.Helper()
		image := r.tokens.Push("red/driver", registry.NewImage())
		w.pull(r, r.guarded.Host+"/tools/storage/driver"+tag, pod...).came(t, image, r.tokens, "red/driver")
	}

	step("a renamed path, with the most specific login by token", mirrored)

	step("another path of that mirror has another login", func(t *testing.T, w world) {
		image := r.tokens.Push("blue/web", registry.NewImage())
		w.pull(r, r.guarded.Host+"/shop/web"+tag).came(t, image, r.tokens, "blue/web")
	})

	step("layers come through the agent", func(t *testing.T, w world) {
		image := r.tokens.Push("blue/layered", registry.NewImage(4<<20))
		pulled := w.pull(r, r.guarded.Host+"/shop/layered"+tag)
		assert.True(t, pulled.got(r.tokens, "/v2/blue/layered/blobs/"+image.Blobs[1]), "%v: %v", pulled.err, pulled.requests)
	})

	step("a forbidden source is not contacted, and its neighbour gets the pod's login", func(t *testing.T, w world) {
		missing := w.pull(r, r.guarded.Host+"/tools/storage/driver:2", pod...)
		require.ErrorContains(t, missing.err, "NeverContactSource")
		assert.Empty(t, missing.requests[r.guarded])

		image := r.guarded.Push("private/app", registry.NewImage())
		require.Error(t, w.pull(r, r.guarded.Host+"/private/app"+tag).err)
		w.pull(r, r.guarded.Host+"/private/app"+tag, pod...).came(t, image, r.guarded, "private/app")
	})

	step("mirrors go in order, by tag or by digest, and then the source gets the pod's login", func(t *testing.T, w world) {
		image := r.open.Push("app", registry.NewImage())
		w.pull(r, r.open.Host+"/app"+tag, pod...).came(t, image, r.open, "app", r.basic, r.plain)
		image = r.plain.Push("second", registry.NewImage())
		w.pull(r, r.open.Host+"/app"+tag, pod...).came(t, image, r.plain, "second", r.basic)
		image = r.basic.Push("first", registry.NewImage())
		w.pull(r, r.open.Host+"/app"+tag, pod...).came(t, image, r.basic, "first")
		image = r.tokens.Push("blue/digests", registry.NewImage())
		w.pull(r, r.open.Host+"/app@"+image.Digest).came(t, image, r.tokens, "blue/digests")
	})

	step("a blocked repository is refused", func(t *testing.T, w world) {
		for _, host := range []string{r.guarded.Host, r.basic.Host} {
			refused := w.pull(r, host+"/blocked/app"+tag)
			require.ErrorContains(t, refused.err, "blockedRegistries")
			assert.Empty(t, refused.requests)
		}
	})

	step("only what is listed may be insecure", func(t *testing.T, w world) {
		image := r.plain.Push("app", registry.NewImage())
		w.pull(r, r.plain.Host+"/app"+tag).came(t, image, r.plain, "app")
		image = r.selfSigned.Push("lab/app", registry.NewImage())
		w.pull(r, r.selfSigned.Host+"/lab/app"+tag).came(t, image, r.selfSigned, "lab/app")
		r.selfSigned.Push("other", image)
		refused := w.pull(r, r.selfSigned.Host+"/other"+tag)
		require.ErrorContains(t, refused.err, "x509")
		assert.Empty(t, refused.requests)
	})

	step("a mirror is reached through the cluster's proxy", func(t *testing.T, w world) {
		image := r.basic.Push("far", registry.NewImage())
		w.pull(r, r.open.Host+"/far"+tag).came(t, image, r.basic, "far")
	})
	step("a dead mirror is given up", func(t *testing.T, w world) {
		image := r.basic.Push("slow", registry.NewImage())
		w.pull(r, r.open.Host+"/slow"+tag).came(t, image, r.basic, "slow")
		assert.Equal(t, 1, w.logged(`C:\var\log\winch-agent\winch-agent.log`, "no answer within 5s"), "it is tried once in a pull")
	})

	step("a pull that the agent's replacement interrupts completes when it is tried again", func(t *testing.T, w world) {
		image := r.tokens.Push("red/driver", registry.NewImage())
		held := make(chan struct{}, 1)
		r.tokens.Before(func(request *http.Request) {
			if strings.HasSuffix(request.URL.Path, image.Blobs[0]) {
				r.tokens.Before(nil)
				held <- struct{}{}
				<-request.Context().Done()
			}
		})
		name, ended := r.guarded.Host+"/tools/storage/driver"+tag, make(chan error, 1)
		go func() { ended <- w.Wine.Pull(t.Context(), name) }()
		select {
		case <-held:
		case err := <-ended:
			require.FailNow(t, "the pull ended before its last request", "%v", err)
		}
		w.must(w.Upgrade(t.Context(), sandbox.Upgrade{}))
		require.Error(t, <-ended)
		w.await("the pull to complete, as the kubelet would have it", func(ctx context.Context) error { return w.Wine.Pull(ctx, name) })
		w.awaitServing()
	})

	step("while the agent is stopped, what is forbidden stays so", func(t *testing.T, w world) {
		w.withoutOperator()
		w.agentService("stop")
		defer w.agentService("start")
		for _, name := range []string{r.basic.Host + "/blocked/app", r.guarded.Host + "/tools/storage/driver"} {
			refused := w.pull(r, name+tag)
			require.Error(t, refused.err)
			assert.Empty(t, refused.requests)
		}
		image := r.open.Push("app", registry.NewImage())
		w.pull(r, r.open.Host+"/app"+tag, pod...).came(t, image, r.open, "app")
	})
	step("pulls work straight after a boot, with no operator", func(t *testing.T, w world) {
		w.withoutOperator()
		boots := w.logged(containerdLog, containerdStarted)
		w.must(w.Wine.Reboot())
		w.awaitLogged(containerdLog, containerdStarted, boots+1)
		mirrored(t, w)
	})

	step("a wildcard mirrors its domain, and lifts no block", func(t *testing.T, w world) {
		_, err := w.Kubectl(t.Context(), fmt.Appendf(nil, wildcardRule, r.basic.Host), "apply", "--filename=-")
		w.must(err)
		w.awaitHostsTOML("_default", "/mirrors")
		w.awaitHostsTOML(r.basic.Host, "/mirrors")
		image := r.basic.Push("wild/app", registry.NewImage())
		w.pull(r, "any.wild.test/app"+tag).came(t, image, r.basic, "wild/app")
		image = r.tokens.Push("blue/unruled", registry.NewImage())
		w.pull(r, r.tokens.Host+"/blue/unruled"+tag, "blue", registry.Password).came(t, image, r.tokens, "blue/unruled")
		refused := w.pull(r, r.basic.Host+"/blocked/app"+tag)
		require.ErrorContains(t, refused.err, "blockedRegistries")
		assert.Empty(t, refused.requests)
	})
	step("an allowed list refuses all else at once, but for the pause image", func(t *testing.T, w world) {
		w.patch("image.config/cluster", fmt.Sprintf(`spec: {registrySources: {blockedRegistries: null, allowedRegistries: [%q, %q, %q]}}`,
			r.guarded.Host, r.open.Host+"/app", r.plain.Host))
		w.awaitHostsTOML("_default", "/source")
		w.await("that file alone to be left", func(context.Context) error {
			entries, err := os.ReadDir(w.Wine.Path(registriesDir))
			return errors.Join(err, unless(len(entries) == 1, "there are %v", entries))
		})
		for _, host := range []string{r.tokens.Host, r.open.Host} {
			refused := w.pull(r, host+"/slow"+tag)
			require.ErrorContains(t, refused.err, "allowedRegistries")
			assert.Empty(t, refused.requests)
		}
		mirrored(t, w)
		image := r.guarded.Push("private/app", registry.NewImage())
		w.pull(r, r.guarded.Host+"/private/app"+tag, pod...).came(t, image, r.guarded, "private/app")
		image = r.plain.Push("app", registry.NewImage())
		w.pull(r, r.plain.Host+"/app"+tag).came(t, image, r.plain, "app")
		image = r.basic.Push("pause", registry.NewImage())
		w.pull(r, "mcr.microsoft.com/oss/kubernetes/pause"+tag).came(t, image, r.basic, "pause")
	})

	step("on the way back to upstream, pulls need no agent", func(t *testing.T, w world) {
		w.patch("image.config/cluster", `metadata: {annotations: {`+sandbox.Prefix+`direct-pulls: "true"}}`)
		w.awaitHostsTOML(r.open.Host, r.basic.Host)
		w.await("the agent's rules to go", func(context.Context) error { return unless(w.read(rulesFile) == "", "they are there") })
		w.withoutOperator()
		w.agentService("stop")
		image := r.basic.Push("copy/fitting", registry.NewImage())
		w.pull(r, r.open.Host+"/fitting"+tag).came(t, image, r.basic, "copy/fitting")
	})
}
