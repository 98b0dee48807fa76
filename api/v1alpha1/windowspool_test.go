package v1alpha1

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func TestTheCRDExplainsEveryField(t *testing.T) {
	text, err := os.ReadFile("../../manifests/base/crd.yaml")
	require.NoError(t, err)
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.Unmarshal(text, &crd))
	root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	compare(t, reflect.TypeFor[WindowsPoolSpec](), root.Properties["spec"])
	compare(t, reflect.TypeFor[WindowsPoolStatus](), root.Properties["status"])
}

func compare(t *testing.T, goType reflect.Type, schema apiextensionsv1.JSONSchemaProps) {
	switch {
	case goType.Kind() == reflect.Pointer:
		compare(t, goType.Elem(), schema)
	case goType.Kind() == reflect.Slice && schema.Items != nil:
		compare(t, goType.Elem(), *schema.Items.Schema)
	case goType.Kind() == reflect.Struct && goType.PkgPath() == reflect.TypeFor[WindowsPool]().PkgPath():
		var fields int
		for field := range goType.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
				fields++
				assert.NotEmpty(t, schema.Properties[name].Description, "%s.%s: run `make generate`", goType, name)
				compare(t, field.Type, schema.Properties[name])
			}
		}
		assert.Len(t, schema.Properties, fields, "%s: run `make generate`", goType)
	}
}
