package render

import (
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

// must is for encoding Winch's own structs, which no input can make fail.
func must(encoded []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return encoded
}

// sparseJSON writes only the fields that were set. Kubernetes' config types write their zero values too,
// and among those are fields that an older kubelet or kube-proxy does not know.
func sparseJSON[T any](config *T) []byte {
	set := must(jsonpatch.CreateMergePatch(must(json.Marshal(new(T))), must(json.Marshal(config))))
	return indentedJSON(json.RawMessage(set))
}

func indentedJSON[T any](value T) []byte {
	return append(must(json.MarshalIndent(value, "", "  ")), '\n')
}
