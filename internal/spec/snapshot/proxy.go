package snapshot

import (
	"context"
	"strings"
	"unicode"

	configv1 "github.com/openshift/api/config/v1"
)

// Proxy is the cluster-wide proxy. Its URLs may hold passwords.
type Proxy struct {
	HTTP, HTTPS string
	// Except is the comma-separated list of what is reached directly.
	Except string
	// OwnCA says that the administrator has added authorities to the cluster's trusted bundle.
	OwnCA bool
}

// On reports whether any traffic goes through a proxy.
func (p Proxy) On() bool { return p.HTTP != "" || p.HTTPS != "" }

// proxy reads the status, where the cluster has validated the settings and added its own networks to the exceptions.
func (s source) proxy(ctx context.Context, snapshot *Snapshot) error {
	var proxy configv1.Proxy
	if err := s.get(ctx, "", singleton, &proxy); err != nil {
		return err
	}
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	read := Proxy{
		HTTP:   strings.TrimSpace(proxy.Status.HTTPProxy),
		HTTPS:  strings.TrimSpace(proxy.Status.HTTPSProxy),
		Except: strings.Join(strings.FieldsFunc(proxy.Status.NoProxy, isSeparator), ","),
		OwnCA:  proxy.Spec.TrustedCA.Name != "",
	}
	if strings.ContainsFunc(read.HTTP+read.HTTPS+read.Except, unicode.IsControl) {
		return notReady("a setting of Proxy %q holds a control character; correct it with `oc edit proxy %[1]s`", singleton)
	}
	snapshot.Proxy = read
	return nil
}
