package render

import (
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/spec/payload"
)

const exporterService = "windows_exporter"

type exporterWebConfig struct {
	TLS struct {
		CertFile     string   `json:"cert_file"`
		KeyFile      string   `json:"key_file"`
		MinVersion   string   `json:"min_version,omitempty"`
		CipherSuites []string `json:"cipher_suites,omitempty"`
	} `json:"tls_server_config"`
}

func (b *builder) addExporter() {
	var web exporterWebConfig
	web.TLS.CertFile, web.TLS.KeyFile = exporterCertificatePath, exporterKeyPath
	web.TLS.MinVersion, web.TLS.CipherSuites = strings.TrimPrefix(b.cluster.TLS.VersionName(), "Version"), b.cluster.TLS.SuiteNames()
	config := b.file(exporterConfigPath, must(yaml.Marshal(web)))
	log := b.rotatedByAgent(b.logFile(exporterService))
	b.service(hostspec.Service{
		Name: exporterService,
		Command: []string{
			b.program(payload.Exporter),
			"--collectors.enabled", b.collectors(),
			"--web.config.file", config,
			"--log.level", b.logLevel(),
			"--log.file", log,
		},
		Log:   log,
		Reads: []string{config},
		// It loads the pair at every handshake, so a renewal needs no restart.
		Needs: []string{exporterCertificatePath, exporterKeyPath},
	})
	b.core.Ports = append(b.core.Ports, hostspec.Port{Rule: names.ExporterPortRule, Number: names.ExporterPort})
}

// collectors adds cs for the exporters of OpenShift 4.17 and 4.18, in which nothing else gives the total memory.
// The newest exporters no longer have it.
func (b *builder) collectors() string {
	const common, lastNeedingCS = "cpu,logical_disk,net,os,service,system,container,memory,cpu_info", 31
	if b.minor <= lastNeedingCS {
		return common + ",cs"
	}
	return common
}
