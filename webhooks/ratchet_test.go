package webhooks

import (
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// subject builds an object from independent parts. The first choice of each part is right, and each other one is a
// fault of its own.
type subject struct {
	parts map[string][]string
	build func(chosen map[string]string) client.Object
}

var subjects = map[string]subject{
	"/machineset": {
		map[string][]string{
			"zone":           {`"us-central1-a"`, `"us-central1-d"`, `"us-central1-e"`, `"us-central1"`},
			"machineType":    {`"n2-standard-4"`, `"t2a-standard-4"`, `"c4a-standard-4"`},
			"userDataSecret": {`{"name":"windows-user-data"}`, `{"name":"worker-user-data"}`, `null`},
			"disks":          {`[{"boot":true,"image":"windows"}]`, `[{"boot":true,"image":"projects/rhcos-cloud/a"}]`, `[]`},
		},
		func(chosen map[string]string) client.Object {
			spec := map[string]json.RawMessage{"region": []byte(`"us-central1"`)}
			for field, value := range chosen {
				spec[field] = []byte(value)
			}
			set := machineSet("valid/gcp")
			set.Spec.Template.Spec.ProviderSpec.Value.Raw = must(json.Marshal(spec))
			return set
		},
	},
	"/user-data": {
		map[string][]string{names.UserDataField: {scriptFor(currentKey), scriptFor(otherKey), "{}", "junk", ""}, "extra": {"", "a", "b"}},
		func(chosen map[string]string) client.Object { return filled(userDataSecret(""), chosen) },
	},
	"/private-key": {
		map[string][]string{names.PrivateKeyField: {currentKey, weakKey, "junk", "other junk", ""}},
		func(chosen map[string]string) client.Object { return filled(keySecret(""), chosen) },
	},
	"/instances": {
		map[string][]string{"10.0.0.1": {login, "username", "user=a"}, "win2": {login, "port=22"}, "10.0.0.256": {"", login}},
		func(chosen map[string]string) client.Object { return list(chosen) },
	},
	"/node": {
		map[string][]string{names.PubKeyHash: {"", "a", "b"}, names.Version: {"", "1"}},
		func(chosen map[string]string) client.Object { return node("linux", chosen) },
	},
}

func filled(secret *corev1.Secret, data map[string]string) *corev1.Secret {
	clear(secret.Data)
	for field, text := range data {
		secret.Data[field] = []byte(text)
	}
	return secret
}

func TestAnUpdateIsRefusedExactlyWhenItIntroducesAFault(t *testing.T) {
	j := onGCP(keySecret(currentKey))
	for path, s := range subjects {
		t.Run(strings.TrimPrefix(path, "/"), rapid.MakeCheck(func(t *rapid.T) {
			before, after, introduces := map[string]string{}, map[string]string{}, false
			for _, part := range slices.Sorted(maps.Keys(s.parts)) {
				choices := s.parts[part]
				before[part] = rapid.SampledFrom(choices).Draw(t, "stored "+part)
				after[part] = rapid.SampledFrom(append([]string{before[part], choices[0]}, choices...)).Draw(t, "new "+part)
				introduces = introduces || after[part] != before[part] && after[part] != choices[0]
			}
			absent := func(_, choice string) bool { return choice == "" }
			maps.DeleteFunc(before, absent)
			maps.DeleteFunc(after, absent)

			stored, object := s.build(before), s.build(after)
			stored.SetFinalizers([]string{"example.com/hold"})
			object.SetLabels(map[string]string{"team": rapid.StringMatching(`[a-z]{0,5}`).Draw(t, "label")})
			response := j.ask(path, update(stored, object))
			require.Equal(t, !introduces, response.Allowed, response.Result.Message)
		}))
	}
}
