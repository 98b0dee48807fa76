package dist

import (
	"encoding/json"
	"errors"
	"path"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

var schemaVersion = specs.Versioned{SchemaVersion: 2}

// image is a Linux image of one layer.
type image struct {
	repository, tag, architecture string
	config                        oci.ImageConfig
	entries                       []entry
	// digest is known once the image is in an archive.
	digest digest.Digest
}

func (i *image) byTag() string    { return i.repository + ":" + i.tag }
func (i *image) byDigest() string { return i.repository + "@" + i.digest.String() }

// ociArchive gives an OCI layout as a tar file, in which each image is named by its tag.
func ociArchive(images ...*image) ([]byte, error) {
	layout := files{}
	index := oci.Index{Versioned: schemaVersion, MediaType: oci.MediaTypeImageIndex}
	for _, i := range images {
		manifest, err := layout.addImage(i)
		if err != nil {
			return nil, err
		}
		i.digest, manifest.Annotations = manifest.Digest, map[string]string{oci.AnnotationRefName: i.tag}
		index.Manifests = append(index.Manifests, manifest)
	}
	var indexErr, layoutErr error
	layout[oci.ImageIndexFile], indexErr = json.Marshal(index)
	layout[oci.ImageLayoutFile], layoutErr = json.Marshal(oci.ImageLayout{Version: oci.ImageLayoutVersion})
	if err := errors.Join(indexErr, layoutErr); err != nil {
		return nil, err
	}
	return tarOf(layout.entries(""))
}

func (f files) addImage(i *image) (oci.Descriptor, error) {
	layer, err := tarOf(i.entries)
	if err != nil {
		return oci.Descriptor{}, err
	}
	compressed, layerErr := gzipOf(layer)
	config, configErr := json.Marshal(oci.Image{
		Platform: oci.Platform{OS: "linux", Architecture: i.architecture}, Config: i.config,
		RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer)}},
	})
	manifest, err := json.Marshal(oci.Manifest{
		Versioned: schemaVersion, MediaType: oci.MediaTypeImageManifest,
		Config: f.addBlob(oci.MediaTypeImageConfig, config), Layers: []oci.Descriptor{f.addBlob(oci.MediaTypeImageLayerGzip, compressed)},
	})
	return f.addBlob(oci.MediaTypeImageManifest, manifest), errors.Join(layerErr, configErr, err)
}

func (f files) addBlob(mediaType string, content []byte) oci.Descriptor {
	sum := digest.FromBytes(content)
	f[path.Join(oci.ImageBlobsDir, sum.Algorithm().String(), sum.Encoded())] = content
	return oci.Descriptor{MediaType: mediaType, Digest: sum, Size: int64(len(content))}
}
