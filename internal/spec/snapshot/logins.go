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
)

type dockerConfig struct {
	Auths map[string]dockerLogin `json:"auths"`
}

type dockerLogin struct {
	Auth     string `json:"auth"`
	Username string `json:"username"`
	Password string `json:"password"`
}

// logins reads the pull secret only for mirrors, so that without them a broken one stops nothing.
func (r *reading) logins(ctx context.Context) (err error) {
	if len(r.Mirrors) == 0 {
		return nil
	}
	var secret corev1.Secret
	absent := notReady("Secret %s/%s is missing; every cluster has one, so restore it from a backup", names.ConfigNamespace, names.PullSecret)
	if err := r.get(ctx, names.ConfigNamespace, names.PullSecret, &secret, absent); err != nil {
		return err
	}
	r.Logins, err = parseLogins(secret.Data[corev1.DockerConfigJsonKey])
	return err
}

func parseLogins(text []byte) (map[string]string, error) {
	var config dockerConfig
	if json.Unmarshal(text, &config) != nil || config.Auths == nil { // The error could quote a password.
		return nil, notReady("%s of Secret %s/%s is not a Docker configuration; correct it with `oc set data`",
			corev1.DockerConfigJsonKey, names.ConfigNamespace, names.PullSecret)
	}
	logins := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(config.Auths)) {
		scope, login := loginScope(key), config.Auths[key].basic()
		if login != "" && (logins[scope] == "" || key == scope) {
			logins[scope] = login
		}
	}
	return logins, nil
}

// loginScope gives the registry or repository that a key stands for. A URL stands for its whole registry.
func loginScope(key string) string {
	key = strings.ToLower(strings.TrimSpace(key))
	if _, rest, isURL := strings.Cut(key, "://"); isURL {
		key, _, _ = strings.Cut(rest, "/")
	}
	return strings.TrimSuffix(key, "/")
}

// basic is empty for a login that cannot be read. It encodes afresh, so that the result is nothing but base64.
func (l dockerLogin) basic() string {
	pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(l.Auth), "="))
	if err != nil || len(pair) == 0 {
		if l.Username == "" {
			return ""
		}
		pair = []byte(l.Username + ":" + l.Password)
	}
	// `echo user:password | base64` leaves a line end in the password.
	return base64.StdEncoding.EncodeToString([]byte(strings.TrimRight(string(pair), "\r\n")))
}
