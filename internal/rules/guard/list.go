package guard

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/rules/finding"
)

var (
	entryMalformed = finding.Declare("entry-malformed", "An entry's address or value cannot be read")
	entryDuplicate = finding.Declare("entry-duplicate", "Two entries differ only in letter case or a trailing dot")
	listTooLong    = finding.Declare("list-too-long", "The list has more entries than Winch reads")
)

// List judges windows-instances.
func List(list *corev1.ConfigMap) finding.List {
	var findings finding.List
	_, faults := instances.Parse(list.Data)
	for _, fault := range faults {
		switch field := dataPath(fault.Key); {
		case fault.Key == "":
			findings = append(findings, listTooLong.Deny("data", "", "%s", fault.Message))
		case fault.Duplicate:
			findings = append(findings, entryDuplicate.Deny(field, "", "%s", fault.Message))
		case fault.Host == "":
			// The fault is in the key, whatever the value.
			findings = append(findings, entryMalformed.Deny(field, "", "%s", fault.Message))
		default:
			findings = append(findings, entryMalformed.Deny(field, "", "%s", fault.Message).WithHiddenValue(strings.TrimSpace(list.Data[fault.Key])))
		}
	}
	// oc puts a file there when it is not UTF-8, such as one written by PowerShell's >.
	for _, key := range slices.Sorted(maps.Keys(list.BinaryData)) {
		findings = append(findings, entryMalformed.Deny("binaryData["+key+"]", "", "is not read; put the entry under data, as UTF-8 text"))
	}
	return findings
}
