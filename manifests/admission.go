// Package manifests gives the operator those of its own manifests that an OLM bundle may not hold.
package manifests

import (
	"bytes"
	"embed"
	"errors"
	"io"
	"io/fs"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
)

//go:embed base/*.yaml
var base embed.FS

// IsAdmission reports whether a kind configures admission.
func IsAdmission(kind schema.GroupVersionKind) bool {
	return kind.Group == admissionregistrationv1.GroupName
}

// Admission gives the webhook configuration and the admission policies, for an operator in a namespace.
func Admission(namespace string) ([]*unstructured.Unstructured, error) {
	paths, err := fs.Glob(base, "base/*.yaml")
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, path := range paths {
		text, err := base.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
			object := &unstructured.Unstructured{}
			if err := decoder.Decode(object); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, err
			}
			if IsAdmission(object.GroupVersionKind()) {
				objects = append(objects, object)
				if err := pointAt(namespace, object); err != nil {
					return nil, err
				}
			}
		}
	}
	return objects, nil
}

// pointAt does what kustomize does for an overlay's namespace.
func pointAt(namespace string, object *unstructured.Unstructured) error {
	selected := []string{"spec", "matchResources", "namespaceSelector", "matchLabels", corev1.LabelMetadataName}
	if _, found, _ := unstructured.NestedString(object.Object, selected...); found {
		return unstructured.SetNestedField(object.Object, namespace, selected...)
	}
	webhooks, _ := object.Object["webhooks"].([]any)
	for _, webhook := range webhooks {
		if err := unstructured.SetNestedField(webhook.(map[string]any), namespace, "clientConfig", "service", "namespace"); err != nil {
			return err
		}
	}
	return nil
}
