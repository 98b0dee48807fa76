package record

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SwitchedOn reports whether an object carries an annotation that is a switch. Any value turns it on, the empty one
// too, but for a plain no: nobody who writes maintenance=false wants a drain.
func SwitchedOn(object metav1.Object, annotation string) bool {
	value, present := object.GetAnnotations()[annotation]
	return present && !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(strings.TrimSpace(value)))
}
