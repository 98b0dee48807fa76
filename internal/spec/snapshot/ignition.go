package snapshot

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/vincent-petithory/dataurl"
)

const (
	kubeletUnit            = "kubelet.service"
	cloudConfigPath        = "/etc/kubernetes/cloud.conf"
	credentialProviderPath = "/etc/kubernetes/credential-providers/ecr-credential-provider.yaml"
	// MaxIgnitionFileSize bounds a file taken from a MachineConfig, once unpacked.
	MaxIgnitionFileSize = 256 << 10
)

// ignition is the part of an Ignition config that Winch reads. It is the same in every version, so none is checked.
type ignition struct {
	Storage struct {
		Files []ignitionFile `json:"files,omitempty"`
	} `json:"storage,omitzero"`
	Systemd struct {
		Units []ignitionUnit `json:"units,omitempty"`
	} `json:"systemd,omitzero"`
}

type ignitionFile struct {
	Path     string `json:"path"`
	Contents struct {
		Source      string `json:"source"`
		Compression string `json:"compression,omitempty"`
	} `json:"contents"`
}

type ignitionUnit struct {
	Name     string `json:"name"`
	Contents string `json:"contents"`
}

func parseIgnition(raw []byte) (ignition, error) {
	var config ignition
	if len(raw) == 0 {
		return config, errors.New("it is missing or empty")
	}
	if json.Unmarshal(raw, &config) != nil {
		return config, errors.New("spec.config is not an Ignition config")
	}
	return config, nil
}

// trimIgnition keeps the one unit and two files in use. What it cannot read it leaves for Read to report.
func trimIgnition(raw []byte) []byte {
	config, err := parseIgnition(raw)
	if err != nil {
		return raw
	}
	config.Systemd.Units = slices.DeleteFunc(config.Systemd.Units, func(unit ignitionUnit) bool { return unit.Name != kubeletUnit })
	config.Storage.Files = slices.DeleteFunc(config.Storage.Files, func(file ignitionFile) bool {
		return file.Path != cloudConfigPath && file.Path != credentialProviderPath
	})
	trimmed, err := json.Marshal(config)
	if err != nil {
		return raw
	}
	return trimmed
}

func (c ignition) unit(name string) string {
	for _, unit := range c.Systemd.Units {
		if unit.Name == name {
			return unit.Contents
		}
	}
	return ""
}

// file is nil for a file that is absent.
func (c ignition) file(path string) ([]byte, error) {
	for _, file := range c.Storage.Files {
		if file.Path != path || file.Contents.Source == "" {
			continue
		}
		content, err := file.decode()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return content, nil
	}
	return nil, nil
}

func (f ignitionFile) decode() ([]byte, error) {
	url, err := dataurl.DecodeString(f.Contents.Source)
	if err != nil { // The error could quote a secret.
		return nil, errors.New("its source is not a data URL")
	}
	var stream io.Reader = bytes.NewReader(url.Data)
	switch f.Contents.Compression {
	case "":
	case "gzip":
		if stream, err = gzip.NewReader(stream); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("its compression %q is unknown", f.Contents.Compression)
	}
	content, err := io.ReadAll(io.LimitReader(stream, MaxIgnitionFileSize+1))
	if len(content) > MaxIgnitionFileSize {
		return nil, fmt.Errorf("it is over the limit of %d KiB", MaxIgnitionFileSize>>10)
	}
	return content, err
}
