package dist

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/names"
)

// krewPlugin is a manifest of Krew's index.
type krewPlugin struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            krewSpec          `json:"spec"`
}

type krewSpec struct {
	Version          string         `json:"version"`
	Homepage         string         `json:"homepage"`
	ShortDescription string         `json:"shortDescription"`
	Description      string         `json:"description"`
	Platforms        []krewPlatform `json:"platforms"`
}

type krewPlatform struct {
	Selector metav1.LabelSelector `json:"selector"`
	URI      string               `json:"uri"`
	SHA256   string               `json:"sha256"`
	Bin      string               `json:"bin"`
}

// addPlugins makes two archives for each platform. In the first, one program has four names, since oc and kubectl each
// find a plugin and its completion by name. The second is for Krew, which refuses an archive that holds links.
func (p *packer) addPlugins() (err error) {
	manifest := krewPlugin{
		TypeMeta: metav1.TypeMeta{APIVersion: "krew.googlecontainertools.github.com/v1alpha2", Kind: "Plugin"},
		Metadata: metav1.ObjectMeta{Name: names.Operator},
		Spec: krewSpec{
			Version: "v" + p.Version, Homepage: homepage, ShortDescription: "See and steer the Windows nodes of OpenShift",
			Description: "Shows the state of each Windows host that Winch manages, checks a cluster and its manifests,\nand pauses, restarts or maintains hosts.\n",
		},
	}
	license := entry{path: "LICENSE", content: p.license}
	for _, plugin := range p.plugins {
		exe := ""
		if plugin.setting("GOOS") == "windows" {
			exe = ".exe"
		}
		program := entry{path: "oc-winch" + exe, content: plugin.content, executable: true}
		linked := []entry{program}
		for _, name := range []string{"kubectl-winch", "oc_complete-winch", "kubectl_complete-winch"} {
			linked = append(linked, entry{path: name + exe, linkTo: program.path, executable: true})
		}
		program.path = "kubectl-winch" + exe
		forKrew := "krew/kubectl-winch-" + plugin.platform() + ".tar.gz"
		var linkedErr, krewErr error
		p.out["oc-winch-"+plugin.platform()+".tar.gz"], linkedErr = tarGzOf(append(linked, license))
		p.out[forKrew], krewErr = tarGzOf([]entry{program, license})
		if err := errors.Join(linkedErr, krewErr); err != nil {
			return err
		}
		manifest.Spec.Platforms = append(manifest.Spec.Platforms, krewPlatform{
			Selector: metav1.LabelSelector{MatchLabels: map[string]string{"os": plugin.setting("GOOS"), "arch": plugin.setting("GOARCH")}},
			URI:      strings.TrimSuffix(p.DownloadURL, "/") + strings.TrimPrefix(forKrew, "krew"),
			SHA256:   fmt.Sprintf("%x", sha256.Sum256(p.out[forKrew])), Bin: program.path,
		})
	}
	p.out["krew/winch.yaml"], err = yaml.Marshal(manifest)
	return err
}
