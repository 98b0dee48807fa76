package machineset

import (
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
)

var gcpZoneSuffix = regexp.MustCompile(`^[a-z0-9]+$`)

func allowsUnknownZone(object metav1.Object) bool {
	return record.SwitchedOn(object, names.AllowUnknownZone)
}

func (s *gcp) checkZone(cluster Cluster, allowUnknown bool) finding.List {
	const field = specPath + ".zone"
	suffix, inRegion := strings.CutPrefix(s.Zone, s.Region+"-")
	if !inRegion || !gcpZoneSuffix.MatchString(suffix) {
		return finding.List{gcpZoneForm.Deny(field, s.Zone, "is not a zone of region %.64q; %s", s.Region, gcpZoneChoice(s.Region))}
	}
	letters, knownRegion := gcpZoneLetters[s.Region]
	oneLetter := len(suffix) == 1
	if oneLetter && strings.Contains(letters, suffix) {
		return nil
	}
	if cluster.RunsIn != nil {
		if runs, err := cluster.RunsIn(s.Zone); err != nil {
			return finding.List{finding.Unchecked(field, err)}
		} else if runs {
			return nil
		}
	}
	switch {
	case !knownRegion || !oneLetter:
		return finding.List{gcpZoneUnknown.Warn(field, s.Zone, "is not a zone that Winch knows; check it with: gcloud compute zones list")}
	case allowUnknown:
		return finding.List{gcpZoneAbsent.Warn(field, s.Zone, "is not known to exist; if no Machine starts, %s", gcpZoneChoice(s.Region))}
	default:
		return finding.List{gcpZoneAbsent.Deny(field, s.Zone, "does not exist; %s. If the zone is new, annotate the MachineSet with %s=true",
			gcpZoneChoice(s.Region), names.AllowUnknownZone)}
	}
}

func gcpZoneChoice(region string) string {
	var zones []string
	for _, letter := range gcpZoneLetters[region] {
		zones = append(zones, region+"-"+string(letter))
	}
	if zones == nil {
		return "set region and zone as a pair, such as us-central1 and us-central1-a"
	}
	return "use one of " + strings.Join(zones, ", ")
}
