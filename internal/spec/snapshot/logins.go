package snapshot

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/registries"
)

type dockerConfig struct {
	Auths map[string]dockerLogin `json:"auths"`
}

type dockerLogin struct {
	Auth          string `json:"auth"`
	Username      string `json:"username"`
	Password      string `json:"password"`
	IdentityToken string `json:"identitytoken"`
}

// addLogins gives the rules their mirrors' logins. A login that no mirror uses may be garbled.
func (r *reading) addLogins(ctx context.Context, rules *registries.Rules) error {
	var secret corev1.Secret
	absent := notReady("Secret %s/%s is missing; every cluster has one, so restore it from a backup", names.ConfigNamespace, names.PullSecret)
	if err := r.get(ctx, names.ConfigNamespace, names.PullSecret, &secret, absent); err != nil {
		return err
	}
	logins, garbled, err := parseLogins(secret.Data[corev1.DockerConfigJsonKey])
	if err != nil {
		return err
	}
	rules.SetLogins(logins)
	for _, scope := range slices.Sorted(maps.Keys(rules.Logins)) {
		if garbled[scope] {
			return notReady("the auth of %.200q in Secret %s/%s is not base64; correct it with `oc set data`", scope, names.ConfigNamespace, names.PullSecret)
		}
	}
	return nil
}

// parseLogins gives logins by registry or repository. A key that spells its scope plainly wins over one that does not.
func parseLogins(text []byte) (logins map[string]registries.Login, garbled map[string]bool, err error) {
	var config dockerConfig
	if json.Unmarshal(text, &config) != nil || config.Auths == nil { // The error could quote a password.
		return nil, nil, notReady("%s of Secret %s/%s is not a Docker configuration; correct it with `oc set data`",
			corev1.DockerConfigJsonKey, names.ConfigNamespace, names.PullSecret)
	}
	logins, garbled = map[string]registries.Login{}, map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(config.Auths)) {
		scope := loginScope(key)
		if _, taken := logins[scope]; !taken || key == scope {
			logins[scope], garbled[scope] = config.Auths[key].login()
		}
	}
	return logins, garbled, nil
}

// loginScope gives the registry or repository that a key stands for. A URL stands for its whole registry.
func loginScope(key string) string {
	key = strings.ToLower(strings.TrimSpace(key))
	if _, rest, isURL := strings.Cut(key, "://"); isURL {
		key, _, _ = strings.Cut(rest, "/")
	}
	if key = strings.TrimSuffix(key, "/"); key == "index.docker.io" || key == "registry-1.docker.io" {
		return registries.DockerHub
	}
	return key
}

func (l dockerLogin) login() (login registries.Login, garbled bool) {
	login = registries.Login{Username: l.Username, Password: l.Password, IdentityToken: l.IdentityToken}
	pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(l.Auth), "="))
	if username, password, found := strings.Cut(string(pair), ":"); err == nil && found {
		login.Username, login.Password = username, password
	}
	// `echo user:password | base64` leaves a line end in the password.
	login.Password = strings.TrimRight(login.Password, "\r\n\x00")
	return login, err != nil && login.Username == ""
}
