package dist

import (
	"bytes"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/release"
)

// document is one of a file-based catalog: a package, a channel or a bundle.
type document struct {
	Schema         string             `json:"schema"`
	Name           string             `json:"name"`
	Package        string             `json:"package,omitempty"`
	DefaultChannel string             `json:"defaultChannel,omitempty"`
	Icon           *olm.Icon          `json:"icon,omitempty"`
	Entries        []channelEntry     `json:"entries,omitempty"`
	Image          string             `json:"image,omitempty"`
	Properties     []property         `json:"properties,omitempty"`
	RelatedImages  []olm.RelatedImage `json:"relatedImages,omitempty"`
}

type channelEntry struct {
	Name      string   `json:"name"`
	SkipRange string   `json:"skipRange"`
	Skips     []string `json:"skips,omitempty"`
}

// property has a value whose shape depends on its type.
type property struct {
	Type  string `json:"type"`
	Value any    `json:"value"`
}

// csvMetadata is what the console shows of a bundle.
type csvMetadata struct {
	Annotations    map[string]string             `json:"annotations"`
	CRDs           olm.CustomResourceDefinitions `json:"crdDescriptions"`
	Description    string                        `json:"description"`
	DisplayName    string                        `json:"displayName"`
	InstallModes   []olm.InstallMode             `json:"installModes"`
	Keywords       []string                      `json:"keywords"`
	Links          []olm.AppLink                 `json:"links"`
	Maturity       string                        `json:"maturity"`
	MinKubeVersion string                        `json:"minKubeVersion"`
	Provider       olm.AppLink                   `json:"provider"`
}

// addOLM adds a bundle for each release, and the catalog that has a channel for each.
func (p *packer) addOLM() (err error) {
	// The default is the release whose payload the manifests have with no overlay.
	at := slices.IndexFunc(release.All, func(r release.Release) bool { return bytes.Contains(p.out["install.yaml"], []byte(r.Image())) })
	if at < 0 {
		return errors.New("the payload image in manifests/base is that of no release in internal/release")
	}
	defaultChannel := release.All[at].Channel()
	var images []*image
	for _, r := range release.All {
		b, err := p.newBundle(r, defaultChannel)
		if err != nil {
			return err
		}
		for name, content := range b.files {
			p.out[path.Join("bundle", r.Name(), name)] = content
		}
		p.bundles, images = append(p.bundles, b), append(images, &b.image)
	}
	if p.out["winch-bundle-images.tar"], err = ociArchive(images...); err != nil {
		return err
	}
	return p.addCatalog(defaultChannel)
}

func (p *packer) addCatalog(defaultChannel string) (err error) {
	documents := []document{{Schema: "olm.package", Name: names.Operator, DefaultChannel: defaultChannel, Icon: &icon}}
	for i, b := range p.bundles {
		head := channelEntry{Name: b.csv.Name, SkipRange: b.csv.Annotations[skipRangeAnnotation]}
		// These are the way back from the FIPS build, and from a payload that has halted the rollout.
		for _, later := range p.bundles[i:] {
			for _, fips := range []bool{false, true} {
				if v := p.csvVersion(later.release, fips); v.GT(b.csv.Spec.Version.Version) {
					head.Skips = append(head.Skips, csvName(v))
				}
			}
		}
		documents = append(documents, document{Schema: "olm.channel", Name: b.release.Channel(), Package: names.Operator, Entries: []channelEntry{head}}, b.document())
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	for _, each := range documents {
		if err := encoder.Encode(each); err != nil {
			return err
		}
	}
	const file = names.Operator + "/catalog.json"
	p.out["catalog/"+file] = text.Bytes()
	labels := map[string]string{"operators.operatorframework.io.index.configs.v1": "/configs"}
	p.catalog = p.sideImage("catalog", p.Version, labels, files{file: text.Bytes()}.entries("configs"))
	p.out["winch-catalog-image.tar"], err = ociArchive(&p.catalog)
	return err
}

func (b *bundle) document() document {
	spec := b.csv.Spec
	properties := []property{
		{"olm.package", map[string]string{"packageName": names.Operator, "version": spec.Version.String()}},
		{maxOpenShift, b.release.Last()},
		{"olm.csv.metadata", csvMetadata{
			Annotations: b.csv.Annotations, CRDs: spec.CustomResourceDefinitions, Description: spec.Description, DisplayName: spec.DisplayName,
			InstallModes: spec.InstallModes, Keywords: spec.Keywords, Links: spec.Links, Maturity: spec.Maturity,
			MinKubeVersion: spec.MinKubeVersion, Provider: spec.Provider,
		}},
	}
	for _, crd := range spec.CustomResourceDefinitions.Owned {
		_, group, _ := strings.Cut(crd.Name, ".")
		properties = append(properties, property{"olm.gvk", map[string]string{"group": group, "version": crd.Version, "kind": crd.Kind}})
	}
	return document{
		Schema: "olm.bundle", Name: b.csv.Name, Package: names.Operator, Image: b.image.byDigest(), Properties: properties,
		RelatedImages: append([]olm.RelatedImage{{Name: "bundle", Image: b.image.byDigest()}}, spec.RelatedImages...),
	}
}

// sideImage is an image of files alone, in a repository beside the operator's.
func (p *packer) sideImage(suffix, version string, labels map[string]string, entries []entry) image {
	side := image{repository: p.Repository + "-" + suffix, tag: p.tag(version), architecture: p.image.architecture, entries: entries}
	side.config.Labels = labels
	return side
}
