package finding

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var rule = Rule{Name: "example"}

func TestOnlyTheSameFaultIsForgiven(t *testing.T) {
	fault := rule.Deny("spec.zone", "d", "does not exist")
	for name, c := range map[string]struct {
		stored Finding
		want   Verdict
	}{
		"the same":           {fault, Warn},
		"worded differently": {rule.Deny("spec.zone", "d", "is unknown"), Warn},
		"another value":      {rule.Deny("spec.zone", "e", "does not exist"), Deny},
		"another field":      {rule.Deny("spec.region", "d", "does not exist"), Deny},
		"another rule":       {Rule{Name: "other"}.Deny("spec.zone", "d", "does not exist"), Deny},
		"another secret":     {fault.WithHiddenValue("x"), Deny},
		"only a warning":     {fault.AsWarning(), Deny},
	} {
		assert.Equal(t, c.want, List{fault}.Since(List{c.stored})[0].Verdict, name)
	}
}

func TestAValueIsShownAsShortPlainText(t *testing.T) {
	assert.Equal(t, `f: "a\n\x1b[2J": is bad [example]`, rule.Deny("f", "a\n\x1b[2J", "is bad").WithHiddenValue("secret").String())
	assert.Less(t, len(rule.Deny("f", strings.Repeat("x", 1<<20), "is bad").String()), 300)
}
