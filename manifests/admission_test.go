package manifests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestOnlyThePolicyForTicketsIsHeldToTheOperatorsNamespace(t *testing.T) {
	objects, err := Admission("ops")
	require.NoError(t, err)
	held := map[string]map[string]string{}
	for _, object := range objects {
		if labels, found, _ := unstructured.NestedStringMap(object.Object, "spec", "matchResources", "namespaceSelector", "matchLabels"); found {
			held[object.GetName()] = labels
		}
	}
	assert.Equal(t, map[string]map[string]string{"winch-logs": {"kubernetes.io/metadata.name": "ops"}}, held)
}
