package cli

import (
	"fmt"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"

	"github.com/winch-operator/winch/test/limit"
)

// The figures are the manual's, and so are written out.
func TestValidateKeepsToItsLimits(t *testing.T) {
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other}\n"
	list := func(lead, item string, n int) string { return head + "a: " + lead + strings.Repeat(item, n) }
	aliased := func(bytes, n int) string {
		return head + "a: &a " + strings.Repeat("x", bytes) + "\nb: [" + strings.Repeat("*a,", n) + "]\n"
	}
	nested := head + "a0: &a0 [x, x]\n"
	for i := range 100 {
		nested += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	lists := func(depth int) string {
		return strings.Repeat(`{"kind":"List","items":[`, depth) + strings.Repeat("]}", depth)
	}
	set := string(newCluster(t, configv1.AWSPlatformType).openshift.WindowsMachineSet("win", 1))
	exported := "- " + strings.ReplaceAll(strings.TrimSpace(set), "\n", "\n  ") + "\n"
	entries := func(n int, value string) string {
		var text strings.Builder
		text.WriteString("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: windows-instances}\ndata:\n")
		for i := range n {
			fmt.Fprintf(&text, "  win-%d: %s\n", i, value)
		}
		return text.String()
	}
	login := func(bytes int) string { return "username=" + strings.Repeat("a", bytes-len("username=")) }
	padded := func(bytes int) string {
		return secret("cloud-private-key", "private-key.pem", []byte(string(keyPEM)+strings.Repeat("\n", bytes-len(keyPEM))))
	}
	const accepted = "0 refusals"
	for _, c := range []struct {
		name, want string
		mebibytes  int
		text       func() string
	}{
		{"a file past 32 MiB", "larger than 32 MiB", 256, func() string { return strings.Repeat(" ", 32<<20+1) }},
		{"a flat list of 30 MiB", "more than 500000 values", 384, func() string { return list("\n", "- x\n", 30<<18) }},
		{"a flow list past the values", "more than 500000 values", 32, func() string { return list("[", "x,", 500_001) + "]" }},
		{"a JSON list past the values", "more than 500000 values", 32, func() string { return `{"kind":"List","items":[` + strings.Repeat("1,", 500_000) + "1]}" }},
		{"the most values", accepted, 256, func() string { return list("[", "x,", 499_990) + "]" }},
		{"3,000 aliases of 1 MiB", "aliases make the file larger than 32 MiB", 64, func() string { return aliased(1<<20, 3000) }},
		{"aliases just past 32 MiB", "aliases make the file larger than 32 MiB", 64, func() string { return aliased(1<<20, 31) }},
		{"aliases past it in many documents", "aliases make the file larger than 32 MiB", 128, func() string { return strings.Repeat(aliased(1<<10, 1<<10)+"---\n", 33) }},
		{"aliases of aliases", "aliases make the file larger than 32 MiB", 16, func() string { return nested }},
		{"an alias of itself", "contains itself", 16, func() string { return head + "a: &a [*a]\n" }},
		{"aliases in ordinary use", accepted, 16, func() string { return aliased(1<<10, 100) }},
		{"Lists 4 deep", accepted, 16, func() string { return lists(4) }},
		{"Lists 5 deep", "nested more than 4 deep", 16, func() string { return lists(5) }},
		{"an export of 500 MachineSets", "Checked 500 objects", 128, func() string { return "apiVersion: v1\nkind: List\nitems:\n" + strings.Repeat(exported, 500) }},
		{"1,000 entries of 512 bytes", accepted, 64, func() string { return entries(1000, login(512)) }},
		{"1,001 entries", "over the limit of 1000", 16, func() string { return entries(1001, login(20)) }},
		{"an entry of 513 bytes", "limit of 512 bytes", 16, func() string { return entries(1, login(513)) }},
		{"a key of 32 KiB", accepted, 16, func() string { return padded(32 << 10) }},
		{"a key past 32 KiB", "limit of 32768 bytes", 16, func() string { return padded(32<<10 + 1) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := offline(t, c.text())
			limit.Within(t, c.mebibytes, func() {
				_, out := w.winch("validate", "-f", "-")
				assert.Contains(t, out, c.want)
			})
		})
	}
}
