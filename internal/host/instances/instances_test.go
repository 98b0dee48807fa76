package instances

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sound = "username=Administrator"

func TestValuesAsPeopleTypeThem(t *testing.T) {
	for value, want := range map[string]Entry{
		sound:                              {Username: "Administrator"},
		"username=Administrator\n":         {Username: "Administrator"},
		"\ufeff UserName = core \r\n":      {Username: "core"},
		`username=CORP\svc-winch`:          {Username: `CORP\svc-winch`},
		"username=svc@corp.example.com":    {Username: "svc@corp.example.com"},
		"username=Build Admin port=2222":   {Username: "Build Admin", Port: 2222},
		"username=Администратор":           {Username: "Администратор"},
		"username=port":                    {Username: "port"},
		"username=core,port=22":            {Username: "core", Port: 22},
		"username=core ; Port = 65535;":    {Username: "core", Port: 65535},
		"username=core\u00a0port=22":       {Username: "core", Port: 22},
		"port=2222\r\n\r\nusername=core\n": {Username: "core", Port: 2222},
	} {
		entries, faults := Parse(map[string]string{"10.0.0.5": value})
		want.Key, want.Host = "10.0.0.5", "10.0.0.5"
		assert.Empty(t, faults, value)
		assert.Equal(t, []Entry{want}, entries, value)
	}
}

func TestAMalformedValueNamesItsCauseAndSparesTheOthers(t *testing.T) {
	for value, cause := range map[string]string{
		"":                                "does not start with username=",
		"username":                        "does not start with username=",
		"username: core":                  "does not start with username=",
		"core port=22":                    "does not start with username=",
		"username=":                       "no user name",
		"username= port=22":               "no user name",
		"port=22":                         "no user name",
		"user=core":                       `no setting "user"`,
		"username=core password=hunter2":  `no setting "password"`,
		"username=core:hunter2":           `cannot hold ':'`,
		`username="core"`:                 `cannot hold '"'`,
		"username=core\nhunter2":          `cannot hold '\n'`,
		`username=CORP\\core`:             "one backslash",
		"username=a username=b":           "username is given twice",
		"username=core port=0":            "from 1 to 65535",
		"username=core port=65536":        "from 1 to 65535",
		"username=core port=ssh":          "from 1 to 65535",
		sound + strings.Repeat("x", 1000): "limit of 512 bytes",
	} {
		entries, faults := Parse(map[string]string{"Win1.": value, "win2": sound})
		require.Len(t, faults, 1, value)
		assert.Equal(t, Fault{Key: "Win1.", Host: "win1", Message: faults[0].Message}, faults[0])
		assert.Contains(t, faults[0].Message, cause, value)
		assert.Contains(t, faults[0].Message, "username=<name>")
		assert.NotContains(t, faults[0].Message, "hunter2")
		assert.Equal(t, []Entry{{Key: "win2", Host: "win2", Username: "Administrator"}}, entries)
	}
}

func TestAnAddressHasOneSpelling(t *testing.T) {
	for key, want := range map[string]string{
		"10.0.0.5": "10.0.0.5", "10.0.0.5.": "10.0.0.5", "WIN7.Example.COM.": "win7.example.com", "win_7": "win_7", "7win": "7win",
		"10.0.0.256": "", "10.0.0": "", "010.0.0.5": "", "10.0.0.5.6": "", "fd00::1": "", "10.0.0.5:22": "",
		"": "", ".": "", "a..b": "", "-a": "", strings.Repeat("a", 64): "",
	} {
		assert.Equal(t, want, Host(key), key)
	}
}

func TestAGarbledKeyNamesNoHost(t *testing.T) {
	entries, faults := Parse(map[string]string{"10.0.0.256": sound, "10.0.0": sound})
	assert.Empty(t, entries)
	assert.Equal(t, []Fault{{Key: "10.0.0", Message: badAddress}, {Key: "10.0.0.256", Message: badAddress}}, faults)
}

func TestNeitherSpellingOfADuplicateWins(t *testing.T) {
	entries, faults := Parse(map[string]string{"WIN1": sound, "win1.": "username=core"})
	assert.Empty(t, entries)
	require.Len(t, faults, 2)
	assert.Contains(t, faults[0].Message, `"win1."`)
	assert.Contains(t, faults[1].Message, `"WIN1"`)
}

func TestAListPastTheLimitIsNotRead(t *testing.T) {
	data := map[string]string{}
	for i := range MaxEntries {
		data[fmt.Sprint("win", i)] = sound
	}
	entries, _ := Parse(data)
	require.Len(t, entries, MaxEntries)

	data["more"] = sound
	entries, faults := Parse(data)
	assert.Empty(t, entries)
	assert.Equal(t, []Fault{{Message: "the list has 1001 entries, over the limit of 1000; remove some"}}, faults)
}

func FuzzParse(f *testing.F) {
	f.Add("10.0.0.5", sound)
	f.Add("Win.", "port=22,\r\n username = A\\b c")
	f.Fuzz(func(t *testing.T, key, value string) {
		entries, faults := Parse(map[string]string{key: value})
		require.Equal(t, 1, len(entries)+len(faults))
		for _, entry := range entries {
			again, _ := Parse(map[string]string{entry.Host: "username=" + entry.Username})
			require.Equal(t, []Entry{{Key: entry.Host, Host: entry.Host, Username: entry.Username}}, again)
		}
	})
}
