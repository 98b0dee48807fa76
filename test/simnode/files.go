package simnode

import (
	"crypto/x509"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/test/simhost"
)

func join(directory, name string) string { return strings.TrimRight(directory, `\/`) + `\` + name }

// readYAML reads JSON too.
func readYAML[T any](p *simhost.Process, path string) (value T, err error) {
	text, err := p.ReadFile(path)
	if err != nil {
		return value, err
	}
	if err := yaml.Unmarshal(text, &value); err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

func checkCABundle(p *simhost.Process, path string) error {
	bundle, err := p.ReadFile(path)
	if err != nil {
		return err
	}
	return need(x509.NewCertPool().AppendCertsFromPEM(bundle), "%s holds no certificate", path)
}

// logged runs a program and leaves its start and any failure in its log, whose directory must exist.
func logged(p *simhost.Process, path string, run func() error) error {
	write := func(text string) error {
		if path == "" {
			return nil
		}
		return p.AppendFile(path, fmt.Appendf(nil, "%s %s\r\n", time.Now().UTC().Format(time.RFC3339), text))
	}
	if err := write("starting"); err != nil {
		return err
	}
	err := run()
	if err != nil && p.Context().Err() == nil {
		_ = write(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return err
}
