package forwarder

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/registries"
)

var requestPath = regexp.MustCompile(
	`^(` + hostspec.MirrorsEndpoint + `|` + hostspec.InsecureSourceEndpoint + `|` + hostspec.SourceEndpoint + `)/v2/(.+)/(manifests|blobs)/([^/]+)$`)

// request is one of containerd's.
type request struct {
	*http.Request
	endpoint string
	// image has a reference only in the request that starts a pull.
	image registries.Image
	// object is the end of the path: /manifests/TAG or /blobs/DIGEST.
	object string
}

func parse(r *http.Request) (request, bool) {
	match := requestPath.FindStringSubmatch(r.URL.Path)
	// containerd names the image's registry whenever it asks another.
	registry := strings.ToLower(r.URL.Query().Get("ns"))
	if match == nil || strings.Contains(registry, "/") {
		return request{}, false
	}
	image := registries.Image{Repository: registry + "/" + match[2], Reference: match[4]}
	valid := image.Valid()
	// A pull starts with a HEAD for the image's own tag or digest. All that it goes on to GET, it names by digest.
	if r.Method == http.MethodGet && image.ByDigest() {
		image.Reference = ""
	}
	return request{Request: r, endpoint: match[1], image: image, object: "/" + match[3] + "/" + match[4]}, valid
}

func (r request) startsPull() bool { return r.image.Reference != "" }

// at gives the URL of the same object in another repository.
func (r request) at(scheme string, endpoint registries.Endpoint) string {
	host, name := registries.Address(endpoint.Repository)
	return scheme + "://" + host + "/v2/" + name + r.object
}
