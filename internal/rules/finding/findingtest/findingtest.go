// Package findingtest keeps the tables in docs/refusals.md equal to what the rules really say.
package findingtest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/test/tools"
)

var (
	update = flag.Bool("update", false, "rewrite the tables in docs/refusals.md")
	path   = filepath.Join(tools.Root(), "docs", "refusals.md")
)

// Page gives the text of the page.
func Page(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(page)
}

// Documented checks that the page's table of that name shows the first example of each rule, in order.
func Documented(t *testing.T, name string, examples finding.List) {
	t.Helper()
	opening, closing := "<!-- "+name+" -->\n", "<!-- end -->\n"
	before, rest, opened := strings.Cut(Page(t), opening)
	stored, after, closed := strings.Cut(rest, closing)
	require.True(t, opened && closed, "the page has no place for the table %s", name)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(before+opening+table(examples)+closing+after), 0o644))
		return
	}
	require.Equal(t, table(examples), stored, "run this test with -update")
}

func table(examples finding.List) string {
	rules := finding.Rules()
	text := "| Rule | Verdict | When | Example |\n|---|---|---|---|\n"
	for _, example := range examples {
		if i := slices.IndexFunc(rules, func(rule finding.Rule) bool { return rule.Name == example.Rule }); i >= 0 {
			text += fmt.Sprintf("| `%s` | %s | %s | `%s` |\n", example.Rule, example.Verdict, rules[i].When, example)
			rules = slices.Delete(rules, i, i+1)
		}
	}
	return text
}
