package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/redact"
)

func TestWhatLooksLikeACredentialIsHiddenAndTheRestIsKept(t *testing.T) {
	for line, want := range map[string]string{
		`dial http://bob:hunter2@proxy.test:3128 failed`:  `dial http://[redacted]@proxy.test:3128 failed`,
		`Authorization: Bearer sha256~abcdefgh`:           `Authorization: Bearer [redacted]`,
		`{"password":"{hunter2","auth": "Ym9iOng="}`:      `{"password":"[redacted]","auth": "[redacted]"}`,
		`GET /v2/token?access_token=abc&scope=pull`:       `GET /v2/token?access_token=[redacted]&scope=pull`,
		`password = "hunter2"`:                            `password = "[redacted]"`,
		`got eyJhbGciOiJSUzI1NiJ9.e30.c2ln here`:          `got [redacted] here`,
		`key="-----BEGIN EC PRIVATE KEY-----\nMHc\n" n=1`: `key="-----BEGIN EC PRIVATE KEY-----[redacted]" n=1`,
		"  " + strings.Repeat("Ab+/", 16):                 "[redacted]",
		`{"userDataSecret":{"name":"windows-user-data"}}`: "",
		`pulled registry.test/app@sha256:0123, no token`:  "",
	} {
		if want == "" {
			want = line
		}
		assert.Equal(t, want, redact.Redactor{}.Line(line))
	}
}

type settings struct {
	Name     string
	Unmarked []byte
	Inner    *struct {
		Environment []string `secret:"true"`
		Files       [][]byte `secret:"true"`
	}
}

func marked(t *testing.T) (value settings) {
	require.NoError(t, json.Unmarshal([]byte(`{"Name":"kubelet","Unmarked":"c2NyaXB0","Inner":{"Environment":["PROXY=bob:p%40ssw@proxy.test","a bare one"]}}`), &value))
	value.Inner.Files = [][]byte{
		[]byte("-----BEGIN EC PRIVATE KEY-----\r\nbGFzdCBsaW5l\r\n-----END EC PRIVATE KEY-----\r\nkubelet\r\n"),
		[]byte(`{"token": "abcdef.0123456789", "useToken": true, "logins": {"a.test": {"username": "al", "password": "a\u0026b c!"}}}`),
		[]byte("authorization = 'Basic " + base64.StdEncoding.EncodeToString([]byte("mirror:letmein")) + "'"),
	}
	return value
}

func TestAMarkedSecretIsHiddenWhereverItTurnsUp(t *testing.T) {
	got := redact.Of(marked(t)).Line("true: p%40ssw p@ssw abcdef.0123456789 a&b c! YWw6YSZiIGMh a bare one letmein bGFzdCBsaW5l bWlycm9yOmxldG1laW4= kubelet")
	assert.Equal(t, "true:"+strings.Repeat(" [redacted]", 9)+" kubelet", got)
}

func TestStripLeavesNoMarkedFieldAndNoBytes(t *testing.T) {
	value := marked(t)
	redact.Strip(&value)
	text, err := json.Marshal(value)
	require.NoError(t, err)
	assert.JSONEq(t, `{"Name":"kubelet","Unmarked":null,"Inner":{"Environment":["PROXY=[redacted]","[redacted]"],"Files":[null,null,null]}}`, string(text))
}
