// Package userdata renders the script that prepares a new Machine for Winch's SSH login.
package userdata

import (
	"bytes"
	_ "embed"
	"strings"
	"text/template"

	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
)

//go:embed firstboot.ps1.tmpl
var source string

// A checkout with CRLF line ends must build an operator that writes the same bytes.
var script = template.Must(template.New("firstboot").Parse(strings.ReplaceAll(source, "\r\n", "\n")))

type values struct {
	Key     string
	Ports   []hostspec.Port
	AWS     bool
	Wrapped bool
}

// Script gives the user data that authorizes key on a platform's Machines.
func Script(platform configv1.PlatformType, key ssh.PublicKey) []byte {
	var text bytes.Buffer
	err := script.Execute(&text, values{
		Key: sshkey.Line(key),
		Ports: []hostspec.Port{
			{Rule: names.KubeletPortRule, Number: names.KubeletPort},
			{Rule: names.ExporterPortRule, Number: names.ExporterPort},
		},
		AWS:     platform == configv1.AWSPlatformType,
		Wrapped: platform != configv1.GCPPlatformType,
	})
	if err != nil {
		panic(err) // Only a mistake in the template can cause this.
	}
	return text.Bytes()
}
