package forwarder

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/winch-operator/winch/internal/registries"
)

func TestADemotedMirrorIsAskedOnlyWhileAPullMayBeUnderWayThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mirrors := []registries.Endpoint{{Repository: "first"}, {Repository: "second"}}
		var m memory
		m.keepFor(&registries.Rules{})
		m.promote("app", mirrors[1])
		m.promote("app", mirrors[0])
		done := m.serve("app", mirrors[0])
		m.demote("app", mirrors[0])
		expect := func(want []registries.Endpoint) {
			sound, demoted := m.narrow("app", mirrors)
			assert.Equal(t, mirrors[1:], sound)
			assert.Equal(t, want, demoted)
		}
		time.Sleep(time.Hour)
		expect(mirrors[:1])
		done()
		expect(mirrors[:1])
		time.Sleep(time.Hour)
		expect(nil)
	})
}

func TestADemotedMirrorThatHangsDoesNotHoldALayer(t *testing.T) {
	r := newRig(t)
	r.patience.toResolve = time.Second
	mirror := r.serve(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case strings.HasSuffix(request.URL.Path, "/manifests/2"):
			w.WriteHeader(http.StatusServiceUnavailable)
		case request.Method == http.MethodGet:
			<-request.Context().Done()
		}
	})
	r.use(mirrorTags(mirror.host), nil)
	r.resolve("app")
	r.send("HEAD /mirrors/v2/app/manifests/2")
	assert.Regexp(t, "^502 .*deadline exceeded", r.send("GET /mirrors/v2/app/blobs/"+digest).Status)
}
