package machineset

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/rules/finding"
)

// unknownFields warns of each field that the provider would skip. A strict decoder cannot find them: it would also
// object to letter case and to a number for a string, which providers accept.
func (c *check) unknownFields(spec providerSpec) {
	var value any
	if json.Unmarshal(c.set.Spec.Template.Spec.ProviderSpec.Value.Raw, &value) == nil {
		c.walk(specPath, value, reflect.TypeOf(spec))
	}
}

func (c *check) walk(path string, value any, of reflect.Type) {
	if of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	if items, ok := value.([]any); ok && of.Kind() == reflect.Slice {
		for i, item := range items {
			c.walk(fmt.Sprintf("%s[%d]", path, i), item, of.Elem())
		}
	}
	object, ok := value.(map[string]any)
	if !ok || of.Kind() != reflect.Struct {
		return
	}
	types := fieldTypes(of)
	known := slices.Sorted(maps.Keys(types))
	for _, name := range slices.Sorted(maps.Keys(object)) {
		i := slices.IndexFunc(known, func(field string) bool { return strings.EqualFold(field, name) })
		// Old exports hold removed fields with no value, and the samples that people start from give a namespace beside a Secret's name.
		harmless := object[name] == nil || object[name] == "" || name == "namespace" && of == reflect.TypeFor[corev1.LocalObjectReference]()
		if i >= 0 {
			c.walk(path+"."+known[i], object[name], types[known[i]])
		} else if !harmless {
			c.add(unknownField(path, name, known))
		}
	}
}

func unknownField(path, name string, known []string) finding.Finding {
	if meant := finding.Closest(name, known); meant != "" {
		return specField.Warn(path, name, "is no field that the provider reads; write %s", meant)
	}
	return specField.Warn(path, name, "is no field that the provider reads, unless it is newer than Winch; check its spelling and indentation")
}

// fieldTypes gives a struct's fields by their names in JSON.
func fieldTypes(of reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for field := range of.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name != "":
			types[name] = field.Type
		case field.Anonymous && field.Type.Kind() == reflect.Struct:
			maps.Copy(types, fieldTypes(field.Type))
		default:
			types[field.Name] = field.Type
		}
	}
	return types
}
