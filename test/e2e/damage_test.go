package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// object is something that Winch reads or keeps, and how to damage it.
type object struct {
	apiVersion, kind, namespace, name string
	// empty and garble are merge patches. By default they drop, and overwrite, each value of its data.
	empty, garble string
	// permanent says that deleting it or its labels is an order, and no damage.
	permanent bool
}

func secret(namespace, name string) object {
	return object{apiVersion: "v1", kind: "Secret", namespace: namespace, name: name}
}

func configMap(namespace, name string) object {
	return object{apiVersion: "v1", kind: "ConfigMap", namespace: namespace, name: name}
}

func config(group, kind, name, empty, garble string) object {
	return object{apiVersion: group + ".openshift.io/v1", kind: kind, name: name, empty: empty, garble: garble}
}

// onlyDeleted is for a configuration that may rightly be empty, and that its schema keeps from being garbled.
func (o object) onlyDeleted() bool { return o.apiVersion != "v1" && o.empty == "" }

// damage harms an object, and reports whether that was admitted.
type damage struct {
	name string
	do   func(w world, o object, live *unstructured.Unstructured) bool
}

var damages = []damage{
	{"deleted", func(w world, _ object, live *unstructured.Unstructured) bool {
		w.must(w.Client.Delete(w.t.Context(), live))
		return true
	}},
	{"emptied", func(w world, o object, live *unstructured.Unstructured) bool { return w.merge(live, o.empty, "") }},
	{"garbled", func(w world, o object, live *unstructured.Unstructured) bool {
		return w.merge(live, o.garble, "\x01 garbled {")
	}},
	{"unlabelled", func(w world, _ object, live *unstructured.Unstructured) bool {
		return w.merge(live, `{"metadata":{"labels":null}}`, "")
	}},
}

// merge patches an object and its status. With no patch, it gives each of its data one value.
// It reports whether that was admitted: Winch's own webhooks refuse some damage while they run.
func (w world) merge(live *unstructured.Unstructured, patch, value string) (admitted bool) {
	w.t.Helper()
	if patch == "" {
		if live.GetKind() == "Secret" {
			value = base64.StdEncoding.EncodeToString([]byte(value))
		}
		data, _, err := unstructured.NestedStringMap(live.Object, "data")
		w.must(err)
		for key := range data {
			data[key] = value
		}
		patch = fmt.Sprintf(`{"data":%s}`, w.json(data))
	}

	var err error
	if raw := client.RawPatch(types.MergePatchType, []byte(patch)); strings.HasPrefix(patch, `{"status"`) {
		err = w.Client.Status().Patch(w.t.Context(), live, raw)
	} else {
		err = w.Client.Patch(w.t.Context(), live, raw)
	}
	if err != nil {
		require.Regexp(w.t, "admission webhook .*windowsmachineconfig|failed calling webhook", err.Error())
	}
	return err == nil
}

func (w world) json(data map[string]string) []byte {
	text, err := json.Marshal(data)
	w.must(err)
	return text
}

// fetch gives an object as it is now, or nil.
func (w world) fetch(o object) *unstructured.Unstructured {
	w.t.Helper()
	live := &unstructured.Unstructured{}
	live.SetAPIVersion(o.apiVersion)
	live.SetKind(o.kind)
	err := w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: o.namespace, Name: o.name}, live)
	if apierrors.IsNotFound(err) {
		return nil
	}
	w.must(err)
	return live
}

// mend puts an object back as it was, with its status.
func (w world) mend(o object, saved *unstructured.Unstructured) {
	w.t.Helper()
	w.putBack(saved)
	if status, has := saved.Object["status"]; has {
		w.await("a turn to write the status of "+o.name, func() error {
			live := w.fetch(o)
			live.Object["status"] = status
			// Where the status is no subresource, it came back with the rest.
			return client.IgnoreNotFound(w.Client.Status().Update(w.t.Context(), live))
		})
	}
}
