package snapshot

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const pullSecretSample = `{"auths": {"https://A.example/v1/": {"auth": "dTpwCg=="}, "b.example/team/": {"username": "u", "password": "p"}, "c.example": null}}`

func TestLoginsAreReadAsPeopleWriteThem(t *testing.T) {
	logins, err := parseLogins([]byte(pullSecretSample))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a.example": "dTpw", "b.example/team": "dTpw"}, logins)
}

func FuzzLoginsAreOnlyBase64(f *testing.F) {
	f.Add([]byte(pullSecretSample))
	f.Fuzz(func(t *testing.T, text []byte) {
		logins, _ := parseLogins(text)
		for _, login := range logins {
			assert.Regexp(t, `^[A-Za-z0-9+/=]+$`, login)
		}
	})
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
