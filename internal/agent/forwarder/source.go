package forwarder

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/registries"
)

// Loopback is the address on which a forwarder listens.
const Loopback = "127.0.0.1"

// sendToSource redirects containerd to the image's own registry, which it then gives the pod's login.
// containerd checks certificates after a redirect as it does for the endpoint that sent it, so there are two such
// endpoints, and each leaves the other's sources alone.
func (f *Forwarder) sendToSource(w http.ResponseWriter, asked request, source registries.Endpoint) {
	host, _ := registries.Address(source.Repository)
	name, _, _ := strings.Cut(host, ":")
	switch {
	case source.Insecure != (asked.endpoint == hostspec.InsecureSourceEndpoint):
		w.WriteHeader(http.StatusNotFound)
		return
	case source.Barred != "":
		refuse(w, http.StatusForbidden, fmt.Sprintf("no mirror has %s, and its source may not be contacted: %s", asked.image, source.Barred))
		return
	case strings.HasSuffix("."+name, "."+Loopback):
		// containerd drops the secret at a redirect only if that leaves the domain, and it does not compare ports.
		refuse(w, http.StatusForbidden, "a registry on this host must be named localhost, not "+Loopback)
		return
	}
	scheme := "https"
	if source.Insecure {
		var err error
		if scheme, err = f.greet(asked.Context(), source, f.patience.asLastHope); err != nil {
			refuse(w, http.StatusBadGateway, host+": "+err.Error())
			return
		}
	}
	w.Header().Set("Location", asked.at(scheme, source))
	w.WriteHeader(http.StatusTemporaryRedirect)
}
