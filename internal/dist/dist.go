// Package dist packs built programs and the manifests into all that a release consists of. The same input gives the
// same bytes: nothing here reads a clock, a file's times or its owner.
package dist

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/blang/semver/v4"
)

const homepage = "https://github.com/winch-operator/winch"

// Options say what to pack.
type Options struct {
	// Source is the checkout, and Out the folder to fill.
	Source, Out string
	Version     string
	// Repository is that of the operator's image. Those of the bundles and the catalog are named after it.
	Repository string
	// DownloadURL is the folder from which Krew will fetch the plugin.
	DownloadURL string
	// Operator, Agent and Plugins are the paths of executables.
	Operator, Agent string
	Plugins         []string
}

// files are contents by path.
type files map[string][]byte

func (f files) paths() []string { return slices.Sorted(maps.Keys(f)) }

// packer gathers the files of a release.
type packer struct {
	Options
	version         semver.Version
	operator, agent program
	plugins         []program
	license         []byte
	// These are filled as they are packed. The first is the operator's.
	image, catalog image
	bundles        []*bundle
	out            files
}

// Write fills the folder. Files of an earlier run that this one does not make are left.
func Write(options Options) error {
	p := &packer{Options: options, out: files{}}
	for _, step := range []func() error{
		p.readInputs, p.addOperatorImage, p.addInstallYAML, p.addPlugins, p.addOLM, p.addImageSet, p.addSBOM, p.addChecksums, p.save,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) readInputs() (err error) {
	if p.version, err = semver.Parse(p.Version); err != nil || len(p.version.Build) > 0 {
		return fmt.Errorf("the version %q is not one such as 0.2.0 or 0.2.0-rc.1, which image tags and OLM need", p.Version)
	}
	var operatorErr, agentErr error
	p.operator, operatorErr = readProgram(p.Operator)
	p.agent, agentErr = readProgram(p.Agent)
	p.license, err = os.ReadFile(filepath.Join(p.Source, "LICENSE"))
	for _, path := range p.Plugins {
		plugin, pluginErr := readProgram(path)
		p.plugins, err = append(p.plugins, plugin), errors.Join(err, pluginErr)
	}
	if err := errors.Join(err, operatorErr, agentErr); err != nil {
		return err
	}
	if p.operator.fips() != p.agent.fips() {
		return errors.New("only one of the operator and the agent is a FIPS build")
	}
	return nil
}

// tag gives a version's image tag, which tells the two builds apart.
func (p *packer) tag(version string) string {
	if p.operator.fips() {
		return version + "-fips"
	}
	return version
}

// addOperatorImage packs the same content as the Containerfile's.
func (p *packer) addOperatorImage() (err error) {
	p.out["winch-agent.exe"] = p.agent.content
	p.image = image{
		repository: p.Repository, tag: p.tag(p.Version), architecture: p.operator.setting("GOARCH"),
		entries: []entry{
			{path: "licenses/LICENSE", content: p.license},
			{path: "usr/local/bin/winch", content: p.operator.content, executable: true},
			{path: "usr/local/bin/winch-agent.exe", content: p.agent.content, executable: true},
		},
	}
	p.image.config.User, p.image.config.Env, p.image.config.Entrypoint = "65532:65532", []string{"PATH=/usr/local/bin"}, []string{"/usr/local/bin/winch"}
	p.image.config.Labels = map[string]string{"org.opencontainers.image.version": p.Version}
	p.out["winch-image.tar"], err = ociArchive(&p.image)
	return err
}

func (p *packer) addChecksums() error {
	var sums []byte
	for _, path := range p.out.paths() {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(p.out[path]), path)
	}
	p.out["SHA256SUMS"] = sums
	return nil
}

func (p *packer) save() error {
	for name, content := range p.out {
		path := filepath.Join(p.Out, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}
