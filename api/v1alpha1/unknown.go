package v1alpha1

import (
	"encoding/json"
	"errors"
	"strings"

	strictjson "sigs.k8s.io/json"
)

// UnknownField is a field of a spec that does not exist. The schema keeps such fields so that they can be refused:
// oc asks the API server to drop them without a word.
type UnknownField struct {
	// Path starts below spec.
	Path string `json:"-"`
	// Value is the JSON of a setting of the kubelet. Any other might be a pasted script, and is left out.
	Value string `json:"-"`
}

// UnmarshalJSON notes the unknown fields.
func (s *WindowsPoolSpec) UnmarshalJSON(data []byte) error {
	type plain WindowsPoolSpec
	*s = WindowsPoolSpec{}
	faults, err := strictjson.UnmarshalStrict(data, (*plain)(s), strictjson.DisallowUnknownFields)
	if err != nil || len(faults) == 0 {
		return err
	}
	var raw struct {
		Kubelet map[string]json.RawMessage `json:"kubelet"`
	}
	if err := strictjson.UnmarshalCaseSensitivePreserveInts(data, &raw); err != nil {
		return err
	}
	for _, fault := range faults {
		var field strictjson.FieldError
		if !errors.As(fault, &field) {
			return fault
		}
		unknown := UnknownField{Path: field.FieldPath()}
		if name, ofKubelet := strings.CutPrefix(unknown.Path, "kubelet."); ofKubelet {
			unknown.Value = strings.Trim(string(raw.Kubelet[name]), `"`)
		}
		s.Unknown = append(s.Unknown, unknown)
	}
	return nil
}
