package dist

import (
	"fmt"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/filters/imagetag"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/winch-operator/winch/internal/release"
	"github.com/winch-operator/winch/internal/spec/render"
)

// placeholderImage is the operator's in the manifests.
const placeholderImage = "ghcr.io/winch-operator/winch"

// build runs kustomize on a folder of the checkout, and then replaces images.
func (p *packer) build(folder string, images ...types.Image) (resmap.ResMap, error) {
	objects, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), filepath.Join(p.Source, folder))
	if err != nil {
		return nil, err
	}
	for _, image := range images {
		if err := objects.ApplyFilter(imagetag.LegacyFilter{ImageTag: image}); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func (p *packer) addInstallYAML() error {
	objects, err := p.build("manifests", types.Image{Name: placeholderImage, NewName: p.image.repository, NewTag: p.image.tag})
	if err != nil {
		return err
	}
	p.out["install.yaml"], err = objects.AsYaml()
	return err
}

// payloadImage has no tag beside a digest, which mirroring tools refuse.
func payloadImage(r release.Release) string {
	if r.Digest == "" {
		return r.Image()
	}
	return release.PayloadRepository + "@" + r.Digest
}

// addImageSet writes text, since the reader needs the comments to trim the list.
func (p *packer) addImageSet() error {
	text := fmt.Appendf(nil, `# For oc-mirror v2. Remove the releases that you do not run, and the catalog and bundles unless you install with OLM.
apiVersion: mirror.openshift.io/v2alpha1
kind: ImageSetConfiguration
mirror:
  additionalImages:
    - name: %s
    - name: %s
    - name: %s
    - name: %s
`, p.image.byTag(), p.image.byDigest(), render.PauseImage, p.catalog.byTag())
	for _, b := range p.bundles {
		text = fmt.Appendf(text, "    # OpenShift %s\n    - name: %s\n    - name: %s\n", b.release.Name(), payloadImage(b.release), b.image.byDigest())
	}
	p.out["imageset-config.yaml"] = text
	return nil
}
