package v1alpha1

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// These types hold text as it was typed. The usual ones fail to decode a bad value, and one pool that cannot be
// decoded would keep the operator from listing any.

// Duration is a length of time such as 90s, 30m or 4h.
type Duration string

// Parse gives zero for an empty duration.
func (d Duration) Parse() (time.Duration, error) {
	if d == "" {
		return 0, nil
	}
	return time.ParseDuration(strings.ToLower(withoutSpaces(string(d))))
}

// Or gives the duration, or the fallback if it is empty or bad.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if parsed, err := d.Parse(); d != "" && err == nil {
		return parsed
	}
	return fallback
}

// Amount is a number, a quantity such as 4Gi, or a percentage.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
type Amount string

// UnmarshalJSON takes a number as well as a string.
func (a *Amount) UnmarshalJSON(data []byte) error {
	if json.Valid(data) && strings.Trim(string(data), "-0123456789") == "" {
		*a = Amount(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(a))
}

// plainQuantity leaves out exponents, a large one of which takes minutes to parse.
var plainQuantity = regexp.MustCompile(`^[0-9]{1,15}(\.[0-9]{1,3})?([mkMGT]|[KMGT]i)?$`)

// Quantity reads the amount as a quantity that is not negative.
func (a Amount) Quantity() (resource.Quantity, error) {
	if text := withoutSpaces(string(a)); plainQuantity.MatchString(text) {
		return resource.ParseQuantity(text)
	}
	return resource.Quantity{}, errors.New("not a quantity")
}

// Percentage gives the amount without spaces, and whether it ends in a percent sign.
func (a Amount) Percentage() (string, bool) {
	text := withoutSpaces(string(a))
	return text, strings.HasSuffix(text, "%")
}

// IntOrPercent reads the amount as a count or a percentage.
func (a Amount) IntOrPercent() intstr.IntOrString { return intstr.Parse(withoutSpaces(string(a))) }

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }
