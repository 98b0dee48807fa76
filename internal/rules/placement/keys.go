package placement

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
)

var (
	nameUnknown   = finding.Declare("metadata-unknown", "A label or annotation is misspelt, or is none of Winch's though it has the prefix")
	nameMisplaced = finding.Declare("metadata-misplaced", "It is on an object where Winch does not read it, or is a label in place of an annotation or the reverse")
	valueIgnored  = finding.Declare("metadata-value", "The value of `ignore`, `trust-host-key` or `retire-key` has no effect")
)

// nearPrefix matches Winch's prefix and its likely misspellings. The webhook's matchConditions hold it too.
var nearPrefix = regexp.MustCompile(`^(winch|win[a-z-]*(mach|conf))[^/]*/`)

// setting is a label or annotation that users write.
type setting struct {
	label  bool
	places place
	// fix says how to set it where it counts.
	fix string
	// values is nil if any value will do.
	values *regexp.Regexp
}

var settings = map[string]setting{
	names.RebootRequired: {places: anyRecord | windowsNode, fix: "run oc winch reboot HOST"},
	names.Patch:          {places: anyRecord, fix: "run oc winch patch HOST"},
	names.Maintenance:    {places: anyRecord, fix: "run oc winch maintenance HOST"},
	names.Paused:         {places: anyRecord | fleet, fix: "run oc winch pause HOST, or oc winch pause for the whole fleet"},
	names.Resume:         {places: fleet, fix: "run oc winch resume HOST, or oc winch resume for the whole fleet"},
	names.Forget:         {places: listedRecord, fix: "run oc winch forget HOST, for a host that has left " + names.InstanceList},
	names.TrustHostKey: {places: anyRecord, fix: "run oc winch trust-host-key HOST FINGERPRINT",
		values: regexp.MustCompile(`^\s*SHA256:[A-Za-z0-9+/]{43}\s*$`)},
	names.RetireKey: {places: keyring, fix: "run oc winch retire-key KEY",
		values: regexp.MustCompile(`^[\s,]*([0-9a-fA-F]{64}[\s,]*)+$`)},
	names.AllowUnknownZone: {places: machineSet | anyMachine, fix: "annotate the MachineSet"},
	names.DirectPulls:      {places: imageSettings, fix: "annotate image.config cluster"},
	names.PoolLabel: {label: true, places: managedMachine | machineSet | windowsNode,
		fix: "label the Machine or its MachineSet, or add pool=NAME to the host's entry in " + names.InstanceList},
	names.ForgottenPools: {places: fleet, fix: "run oc winch forget --pool NAME"},
	names.IgnoreLabel: {label: true, places: anyMachine, fix: `label the Machine, or its MachineSet's template, with the value "true"`,
		values: regexp.MustCompile(`^(true|(?i:false|no|off|0))$`)},
}

// written are the keys that Winch or upstream writes. They may be left over anywhere.
var written = []string{
	names.State, names.StateReason, names.StateMessage, names.StateSince, names.Memory, names.HostKey, names.HostKeyType,
	names.Version, names.PubKeyHash, names.NeverCreated, names.BYOHLabel, names.RecordLabel, names.RecordCopyLabel,
	names.OwnCordon, names.OwnNoScaleDown, names.Holds,
	names.DisruptedLabel, names.ProbeLabel, names.PullLabel,
	names.Prefix + "desired-version", names.Prefix + "username", names.Prefix + "upgrading",
	names.Prefix + "upgrade-blocked", names.Prefix + "allow-upgrade", names.Prefix + "configured-with-csi",
}

func checkKeys(path string, labels, annotations map[string]string, at place) finding.List {
	var findings finding.List
	check := func(field string, values map[string]string, label bool) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if nearPrefix.MatchString(key) && !slices.Contains(written, key) {
				findings = append(findings, checkKey(path+"."+field+"["+key+"]", key, values[key], label, at)...)
			}
		}
	}
	check("labels", labels, true)
	check("annotations", annotations, false)
	return findings
}

// checkKey shows no value, which may be a pasted key.
func checkKey(field, key, value string, label bool, at place) finding.List {
	switch s, known := settings[key]; {
	case !known:
		return checkSpelling(field, key)
	case s.places&at == 0 || s.label != label:
		return finding.List{nameMisplaced.Warn(field, "", "has no effect here; remove it, and %s", s.fix)}
	case s.values != nil && !s.values.MatchString(value):
		return finding.List{valueIgnored.Warn(field, "", "has no effect with this value; %s", s.fix)}
	default:
		return nil
	}
}

func checkSpelling(field, key string) finding.List {
	var known []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		known = append(known, strings.TrimPrefix(key, names.Prefix))
	}
	_, name, _ := strings.Cut(key, "/")
	switch meant := finding.Closest(name, known); {
	case meant != "":
		return finding.List{nameUnknown.Warn(field, "", "has no effect; for %s, %s", names.Prefix+meant, settings[names.Prefix+meant].fix)}
	case names.Ours(key):
		return finding.List{nameUnknown.Warn(field, "", "has no effect; Winch reads only %s", strings.Join(known, ", "))}
	default:
		return nil
	}
}
