package forwarder

import (
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/registries"
)

var team = registries.Login{Username: "team", Password: "hunter2"}

func TestOnlyAWellFormedPullWithTheSecretIsServed(t *testing.T) {
	r := newRig(t)
	mirror := r.serve(holding("layer"))
	r.use(mirrorTags(mirror.host), nil)
	for _, authorization := range []string{"", "Bearer ", "Bearer other", secret} {
		assert.Equal(t, 403, r.send("HEAD /mirrors/v2/app/manifests/1", "Authorization", authorization).StatusCode)
	}
	for line, want := range map[string]int{
		"PUT /mirrors/v2/app/manifests/1":                     405,
		"DELETE /mirrors/v2/app/blobs/" + digest:              405,
		"GET /mirrors/v2/_catalog":                            400,
		"GET /mirrors/v2/app/tags/list":                       400,
		"GET /mirrors/v2/app/../other/manifests/1":            400,
		"GET /mirrors/v2/app/manifests/..":                    400,
		"GET /mirrors/v2/app/manifests/1%3Fx":                 400,
		"GET /mirrors/v2/app/manifests/1?ns=":                 400,
		"GET /source/v2/app/manifests/1?ns=user@source.test":  400,
		"GET /source/v2/app/manifests/1?ns=source.test/other": 400,
	} {
		assert.Equal(t, want, r.send(line).StatusCode, line)
	}
	assert.Empty(t, mirror.took())
	assert.Equal(t, 200, r.resolve("app").StatusCode)
}

func TestAPullStaysWithTheMirrorAtWhichItBegan(t *testing.T) {
	r := newRig(t)
	empty, full, forDigests := r.serve(http.NotFound), r.serve(holding("a layer")), r.serve(holding("a layer"))
	config := mirrorTags(empty.host, full.host+"/renamed")
	config.Mirrors = append(config.Mirrors, registries.MirrorRule{Source: source, Mirrors: []string{forDigests.host}})
	r.use(config, nil)

	found := r.resolve("app")
	assert.Equal(t, digest, found.Header.Get("Docker-Content-Digest"))
	assert.EqualValues(t, len("a layer"), found.ContentLength)
	assert.Equal(t, "a layer", r.layer("app"))
	assert.Equal(t, "layer", r.layer("app", "Range", "bytes=2-"))
	assert.Equal(t, []string{"HEAD /v2/app/manifests/1"}, empty.took())
	assert.Equal(t, []string{"HEAD /v2/renamed/app/manifests/1", "GET /v2/renamed/app/blobs/" + digest, "GET /v2/renamed/app/blobs/" + digest}, full.took())
	assert.Empty(t, forDigests.took())

	assert.Equal(t, 200, r.send("HEAD /mirrors/v2/other/manifests/"+digest).StatusCode)
	assert.Len(t, forDigests.took(), 1)
	assert.Empty(t, full.took())
}

func TestAPullThatBeganAtTheSourceAsksNoMirrorAgain(t *testing.T) {
	r := newRig(t)
	empty := r.serve(http.NotFound)
	r.use(mirrorTags(empty.host), nil)
	assert.Equal(t, 404, r.resolve("app").StatusCode)
	assert.Equal(t, 404, r.send("GET /mirrors/v2/app/blobs/"+digest).StatusCode)
	assert.Len(t, empty.took(), 1)
}

func TestASilentMirrorCostsOneShortWaitUnlessItIsTheLastHope(t *testing.T) {
	r := newRig(t)
	r.patience.withAlternative = time.Second
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	alive := r.serve(holding("layer"))
	config := mirrorTags(silent.Addr().String(), alive.host)
	config.Mirrors[0].NeverContactSource = true
	r.use(config, nil)
	assert.Equal(t, 200, r.resolve("app").StatusCode)

	r.patience.withAlternative = time.Hour
	assert.Equal(t, "layer", r.layer("app"))

	r.patience.withAlternative, r.patience.asLastHope = time.Millisecond, 2*time.Millisecond
	config.Mirrors[0].Mirrors = []string{silent.Addr().String() + "/first", silent.Addr().String() + "/last"}
	r.use(config, nil)
	assert.Regexp(t, `^502 mirror .*/first/app: no answer within 1ms; mirror .*/last/app: no answer within 2ms$`, r.resolve("app").Status)
}

func wanting(challenge string, accepted func(*http.Request) bool, then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if accepted(r) {
			then(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func hasLogin(r *http.Request) bool { return r.Header.Get("Authorization") != "" }

func never(*http.Request) bool { return false }

func realm(service *server) string {
	return fmt.Sprintf(`Bearer realm="%s/token",service="mirror"`, service.URL)
}

func issuing(w http.ResponseWriter, r *http.Request) {
	name, _, _ := r.BasicAuth()
	_, _ = fmt.Fprintf(w, `{"access_token": "for-%s%s-%s"}`, name, r.FormValue("refresh_token"), r.FormValue("scope"))
}

func TestEachPathOfAMirrorGetsItsOwnLogin(t *testing.T) {
	r := newRig(t)
	mirror := r.serve(wanting("Basic", hasLogin, holding("layer")))
	r.use(mirrorTags(mirror.host), map[string]registries.Login{mirror.host + "/a": team, mirror.host: {Username: "all", Password: "pw"}})
	r.resolve("a")
	r.resolve("b")
	assert.Equal(t, []string{
		"HEAD /v2/a/manifests/1", "HEAD /v2/a/manifests/1 team:hunter2", "HEAD /v2/b/manifests/1", "HEAD /v2/b/manifests/1 all:pw",
	}, mirror.took())
}

func TestALoginIsExchangedForATokenOnceAPull(t *testing.T) {
	r := newRig(t)
	service := r.serve(issuing)
	mirror := r.serve(wanting(realm(service), hasLogin, holding("layer")))
	r.use(mirrorTags(mirror.host), map[string]registries.Login{mirror.host: team})
	r.resolve("app")
	assert.Equal(t, "layer", r.layer("app"))
	assert.Equal(t, []string{"GET /token team:hunter2"}, service.took())
	assert.Contains(t, mirror.took(), "GET /v2/app/blobs/"+digest+" Bearer for-team-repository:app:pull")

	r.use(mirrorTags(mirror.host), map[string]registries.Login{mirror.host: {IdentityToken: "identity"}})
	r.resolve("app")
	assert.Contains(t, mirror.took(), "HEAD /v2/app/manifests/1 Bearer for-identity-repository:app:pull", "a new login takes effect at once")
}

func TestALoginFollowsNoRedirect(t *testing.T) {
	r := newRig(t)
	service := r.serve(issuing)
	storage := r.serve(holding("layer"))
	curious := r.serve(wanting(realm(service), never, nil))
	mirror := r.serve(wanting("Basic", hasLogin, func(w http.ResponseWriter, request *http.Request) {
		to := map[bool]*server{true: curious, false: storage}[strings.Contains(request.URL.Path, "curious")]
		http.Redirect(w, request, to.URL+"/stored", http.StatusTemporaryRedirect)
	}))
	r.use(mirrorTags(mirror.host), map[string]registries.Login{mirror.host: team})
	assert.Equal(t, "layer", r.layer("app"))
	assert.Equal(t, []string{"GET /stored"}, storage.took())

	assert.Equal(t, 502, r.resolve("curious").StatusCode)
	assert.Equal(t, []string{"HEAD /stored"}, curious.took())
	assert.Empty(t, service.took())
}

func TestASecureMirrorsLoginNeverTravelsInTheClear(t *testing.T) {
	r := newRig(t)
	service := r.start(httptest.NewServer, issuing)
	mirror := r.serve(wanting(realm(service), hasLogin, holding("layer")))
	r.use(mirrorTags(mirror.host), map[string]registries.Login{mirror.host: team})
	assert.Equal(t, 502, r.resolve("app").StatusCode)
	assert.Empty(t, service.took())
}

func TestARefusedLoginIsNamedAndDrawsNoChallenge(t *testing.T) {
	r := newRig(t)
	mirror := r.serve(wanting("Basic", never, nil))
	r.use(mirrorTags(mirror.host), map[string]registries.Login{mirror.host: team})
	response := r.resolve("app")
	assert.Equal(t, "502 mirror "+mirror.host+"/app: 401 Unauthorized", response.Status)
	assert.Empty(t, response.Header.Get("WWW-Authenticate"))
}

func TestOnlyAnInsecureMirrorMayHaveAnUnknownCertificateOrNone(t *testing.T) {
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		r := newRig(t)
		mirror := r.start(start, holding("layer"))
		config := mirrorTags(mirror.host)
		r.use(config, nil)
		assert.Equal(t, 502, r.resolve("app").StatusCode)
		assert.Empty(t, mirror.took())
		config.Insecure = []string{mirror.host}
		r.use(config, nil)
		assert.Equal(t, "layer", r.layer("app"))
	}
}

func TestMirrorsAreReachedThroughTheProxy(t *testing.T) {
	r := newRig(t)
	mirror := r.serve(holding("layer"))
	proxy := r.start(httptest.NewServer, func(w http.ResponseWriter, _ *http.Request) {
		far, err := net.Dial("tcp", mirror.host)
		assert.NoError(t, err)
		near, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
		_, _ = io.Copy(near, far)
		_ = near.Close()
	})
	r.proxy = &url.URL{Scheme: "http", Host: proxy.host}
	r.use(mirrorTags(mirror.host), nil)
	assert.Equal(t, "layer", r.layer("app"))
	assert.Contains(t, proxy.took(), "CONNECT")
}

func TestAMirrorThatKnowsNoHEADIsAskedByGET(t *testing.T) {
	r := newRig(t)
	mirror := r.serve(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodHead {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		holding("manifest")(w, request)
	})
	r.use(mirrorTags(mirror.host), nil)
	assert.Equal(t, digest, r.resolve("app").Header.Get("Docker-Content-Digest"))
}

func TestADownloadThatBreaksOffDoesNotLookComplete(t *testing.T) {
	r := newRig(t)
	mirror := r.serve(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, 1<<20))
		panic(http.ErrAbortHandler)
	})
	r.use(mirrorTags(mirror.host), nil)
	_, err := io.ReadAll(r.send("GET /mirrors/v2/app/blobs/" + digest).Body)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestContainerdIsSentOnlyToASourceThatTheRulesAllow(t *testing.T) {
	r := newRig(t)
	plain := r.start(httptest.NewServer, http.NotFound)
	_, port, _ := net.SplitHostPort(plain.host)
	lab := "localhost:" + port
	r.use(registries.Config{
		Mirrors:  []registries.MirrorRule{{Source: source + "/never", Mirrors: []string{"mirror.test/never"}, NeverContactSource: true}},
		Blocked:  []string{source + "/blocked"},
		Insecure: []string{lab},
	}, nil)
	for line, want := range map[string]string{
		"HEAD /source/v2/app/manifests/1":                      "307 .* https://source.test/v2/app/manifests/1$",
		"GET /source/v2/library/a/blobs/sha256:a?ns=docker.io": "307 .* https://registry-1.docker.io/v2/library/a/blobs/sha256:a$",
		"HEAD /source/v2/never/manifests/1":                    "403 no mirror has source.test/never:1, .* NeverContactSource $",
		"GET /source/v2/never/blobs/" + digest:                 "403",
		"HEAD /source/v2/blocked/manifests/1?ns=SOURCE.test":   "403 source.test/blocked:1 may not be pulled: it is in blockedRegistries",
		"HEAD /mirrors/v2/blocked/manifests/1":                 "403",
		"HEAD /insecure-source/v2/app/manifests/1":             "404",
		"HEAD /source/v2/app/manifests/1?ns=" + lab:            "404",
		"HEAD /insecure-source/v2/app/manifests/1?ns=" + lab:   "307 .* http://" + lab + "/v2/app/manifests/1$",
		"HEAD /source/v2/app/manifests/1?ns=" + plain.host:     "403 .* localhost",
	} {
		response := r.send(line)
		assert.Regexp(t, "^"+want, response.Status+" "+response.Header.Get("Location"), line)
	}
}

func TestWithoutRulesNothingIsServed(t *testing.T) {
	front := httptest.NewServer(New(Options{Secret: secret, Roots: x509.NewCertPool(), Rules: func() (*registries.Rules, error) { return nil, assert.AnError }}))
	defer front.Close()
	assert.Equal(t, 503, (&rig{t: t, url: front.URL}).send("HEAD /source/v2/app/manifests/1").StatusCode)
}

func TestAMirrorThatFailsOnePullStillServesAnother(t *testing.T) {
	r := newRig(t)
	busy := r.serve(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasSuffix(request.URL.Path, "/manifests/2") {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		holding("layer")(w, request)
	})
	r.use(mirrorTags(busy.host), nil)
	assert.Equal(t, 200, r.resolve("app").StatusCode)
	assert.Equal(t, 502, r.send("HEAD /mirrors/v2/app/manifests/2").StatusCode)
	assert.Equal(t, "layer", r.layer("app"))
}
