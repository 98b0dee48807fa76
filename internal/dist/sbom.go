package dist

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"github.com/winch-operator/winch/internal/names"
)

// addSBOM lists what the linker put in each program, which is less than go.mod names.
func (p *packer) addSBOM() error {
	components := map[string]cdx.Component{}
	library := func(module, version string) string {
		url := "pkg:golang/" + module + "@" + strings.ReplaceAll(version, "+", "%2B")
		components[url] = cdx.Component{BOMRef: url, Type: cdx.ComponentTypeLibrary, Name: module, Version: version, PackageURL: url}
		return url
	}
	var programs []string
	var dependencies []cdx.Dependency
	for _, program := range append([]program{p.operator, p.agent}, p.plugins...) {
		name := path.Base(program.Path) + "-" + program.platform()
		components[name] = cdx.Component{
			BOMRef: name, Type: cdx.ComponentTypeApplication, Name: name, Version: p.Version,
			Hashes: &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: fmt.Sprintf("%x", sha256.Sum256(program.content))}},
		}
		linked := []string{library("stdlib", strings.TrimPrefix(program.GoVersion, "go"))}
		for _, module := range program.Deps {
			module = cmp.Or(module.Replace, module)
			linked = append(linked, library(module.Path, module.Version))
		}
		programs, dependencies = append(programs, name), append(dependencies, cdx.Dependency{Ref: name, Dependencies: &linked})
	}
	bom := cdx.NewBOM()
	bom.Metadata = &cdx.Metadata{Component: &cdx.Component{
		BOMRef: names.Operator, Type: cdx.ComponentTypeApplication, Name: names.Operator, Version: p.tag(p.Version),
		Licenses: &cdx.Licenses{{License: &cdx.License{ID: "Apache-2.0"}}},
	}}
	bom.Components = new(slices.SortedFunc(maps.Values(components), func(a, b cdx.Component) int { return cmp.Compare(a.BOMRef, b.BOMRef) }))
	bom.Dependencies = new(append(dependencies, cdx.Dependency{Ref: names.Operator, Dependencies: &programs}))
	var out bytes.Buffer
	err := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).SetPretty(true).EncodeVersion(bom, cdx.SpecVersion1_5)
	p.out["sbom.cdx.json"] = out.Bytes()
	return err
}
