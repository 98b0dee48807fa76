package finding

import (
	"fmt"
	"slices"
)

// Rule is one check. The manual's page of refusals is made from the declared rules.
type Rule struct {
	// Name is what messages and metrics call the rule.
	Name string
	// When describes, in Markdown, what breaks it.
	When string
}

var declared []Rule

// Declare makes a rule. Call it only to initialise a package's variables.
func Declare(name, when string) Rule {
	rule := Rule{Name: name, When: when}
	declared = append(declared, rule)
	return rule
}

// Rules gives every declared rule.
func Rules() []Rule { return slices.Clone(declared) }

// Deny reports a fault that is certain to fail.
func (r Rule) Deny(field, value, format string, args ...any) Finding {
	return Finding{Rule: r.Name, Verdict: Deny, Field: field, Value: value, Message: fmt.Sprintf(format, args...)}
}

// Warn reports something that is probably a mistake, but can work.
func (r Rule) Warn(field, value, format string, args ...any) Finding {
	return r.Deny(field, value, format, args...).AsWarning()
}

var lookupFailed = Declare("not-checked", "Winch could not read what it needs from the cluster. Any object can draw this")

// Unchecked reports that a field could not be judged, which never refuses a request.
func Unchecked(field string, err error) Finding {
	return lookupFailed.Warn(field, "", "not checked, because a lookup failed: %v; run oc winch doctor", err)
}
