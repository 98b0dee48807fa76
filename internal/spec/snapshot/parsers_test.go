package snapshot

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/registries"
)

func TestLoginsAreReadAsPeopleWriteThem(t *testing.T) {
	logins, _, err := parseLogins([]byte(`{"auths": {
		"https://A.example/v1/": {"auth": "dTpwCg=="}, "b.example/team/": {"username": "u", "password": "p"}, "c.example": null,
		"https://index.docker.io/v1/": {"identitytoken": "t"}, "http://z.example": {"auth": "eDp4"}, "z.example": {"auth": "dTpwOnE"}}}`))
	require.NoError(t, err)
	plain := registries.Login{Username: "u", Password: "p"}
	assert.Equal(t, map[string]registries.Login{
		"a.example": plain, "b.example/team": plain, "c.example": {}, "docker.io": {IdentityToken: "t"}, "z.example": {Username: "u", Password: "p:q"},
	}, logins)
}

func FuzzTrimmingIgnitionLosesNothingInUse(f *testing.F) {
	f.Add([]byte(`{"storage":{"files":[{"path":"/etc/kubernetes/cloud.conf","contents":{"source":"data:,a"}}]},` +
		`"systemd":{"units":[{"name":"kubelet.service","contents":"ExecStart=k --cloud-config=c"}]}}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		want, wantErr := parseCloud(raw)
		got, gotErr := parseCloud(trimIgnition(raw))
		assert.Equal(t, want, got)
		assert.Equal(t, wantErr, gotErr)
	})
}
