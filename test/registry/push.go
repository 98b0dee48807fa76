package registry

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
)

// Tag is that of every image.
const Tag = "1"

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// Image is one for Windows that no host has yet.
type Image struct {
	// Digest is its manifest's, and Blobs are those of its configuration and then its layers.
	Digest string
	Blobs  []string

	manifest []byte
	contents [][]byte
}

func digestOf(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// NewImage makes an image with layers of these sizes. They hold noise, so only one without any can be unpacked.
func NewImage(layerSizes ...int) Image {
	var image Image
	var layers, hashes []string
	var contents [][]byte
	describe := func(mediaType string, content []byte) string {
		return fmt.Sprintf(`{"mediaType": "application/vnd.oci.image.%s", "digest": %q, "size": %d}`, mediaType, digestOf(content), len(content))
	}
	for _, size := range layerSizes {
		layer := make([]byte, size)
		_, _ = rand.Read(layer)
		contents, layers, hashes = append(contents, layer), append(layers, describe("layer.v1.tar", layer)), append(hashes, `"`+digestOf(layer)+`"`)
	}
	config := fmt.Appendf(nil, `{"os": "windows", "architecture": "amd64", "author": %q, "rootfs": {"type": "layers", "diff_ids": [%s]}}`,
		rand.Text(), strings.Join(hashes, ","))
	image.manifest = fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q, "config": %s, "layers": [%s]}`,
		manifestType, describe("config.v1+json", config), strings.Join(layers, ","))
	image.Digest, image.contents = digestOf(image.manifest), append([][]byte{config}, contents...)
	for _, content := range image.contents {
		image.Blobs = append(image.Blobs, digestOf(content))
	}
	return image
}

// Push stores an image in a repository, and gives it back. Its requests are not noted.
func (r *Registry) Push(repository string, image Image) Image {
	send := func(method, path, mediaType string, body []byte) (location string) {
		request, err := http.NewRequestWithContext(r.t.Context(), method, "http://"+r.backend.String()+path, bytes.NewReader(body))
		require.NoError(r.t, err)
		request.Header.Set("Content-Type", mediaType)
		request.SetBasicAuth(r.config.BasicUser, Password)
		if r.tokens != nil {
			request.Header.Set("Authorization", "Bearer "+r.tokens.issue(repository, "pull", "push"))
		}
		response, err := http.DefaultTransport.RoundTrip(request)
		require.NoError(r.t, err)
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		require.Less(r.t, response.StatusCode, 300, "%s %s: %s", method, path, answer)
		return response.Header.Get("Location")
	}
	const binary = "application/octet-stream"
	for _, content := range image.contents {
		upload := send(http.MethodPost, "/v2/"+repository+"/blobs/uploads/", binary, nil)
		send(http.MethodPut, upload+"&digest="+digestOf(content), binary, content)
	}
	send(http.MethodPut, "/v2/"+repository+"/manifests/"+Tag, manifestType, image.manifest)
	return image
}
