package snapshot

import (
	"context"
	"net/url"
	"strings"
	"unicode"

	configv1 "github.com/openshift/api/config/v1"
)

// Proxy is the cluster-wide proxy. Its URLs may hold passwords.
type Proxy struct {
	HTTP  string `json:"http,omitempty"`
	HTTPS string `json:"https,omitempty"`
	// Except is the comma-separated list of what is reached directly.
	Except string `json:"except,omitempty"`
}

// On reports whether any traffic goes through a proxy.
func (p Proxy) On() bool { return p.HTTP != "" || p.HTTPS != "" }

// clusterProxy reads the status, where the cluster has validated the settings and added its own networks to the exceptions.
func (r *reading) clusterProxy(ctx context.Context) error {
	var object configv1.Proxy
	if err := r.getSingleton(ctx, "Proxy", &object); err != nil {
		return err
	}
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	proxy := Proxy{
		HTTP:   strings.TrimSpace(object.Status.HTTPProxy),
		HTTPS:  strings.TrimSpace(object.Status.HTTPSProxy),
		Except: strings.Join(strings.FieldsFunc(object.Status.NoProxy, isSeparator), ","),
	}
	switch {
	case strings.ContainsFunc(proxy.HTTP+proxy.HTTPS+proxy.Except, unicode.IsControl):
		return notReady("a setting of Proxy %q holds a control character; correct it with `oc edit proxy %[1]s`", singleton)
	case !isProxyURL(proxy.HTTP) || !isProxyURL(proxy.HTTPS):
		return notReady("httpProxy or httpsProxy of Proxy %q is not a URL like http://proxy.example.com:3128; correct it with `oc edit proxy %[1]s`", singleton)
	case !proxy.On() && strings.TrimSpace(object.Spec.HTTPProxy+object.Spec.HTTPSProxy) != "":
		// A Proxy that was restored from a backup has no status yet, which does not mean that the proxy is off.
		return notReady("Proxy %q names a proxy that its status does not confirm yet; if that lasts, check `oc get clusteroperator network`", singleton)
	}
	r.proxy, r.ownCA = &proxy, object.Spec.TrustedCA.Name != ""
	return nil
}

func isProxyURL(text string) bool {
	parsed, err := url.Parse(text)
	return text == "" || err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Hostname() != ""
}
