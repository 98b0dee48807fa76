package simnode

import (
	"cmp"
	"crypto/tls"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/winch-operator/winch/test/simhost"
)

var (
	logRunnerFlags = grammar{
		optional:     "log-file log-file-size log-file-age flush-interval",
		switches:     "also-stdout redirect-stderr",
		takesCommand: true,
	}
	exporterFlags = grammar{optional: "collectors.enabled web.config.file web.listen-address log.level log.file log.format"}
	csiProxyFlags = grammar{
		requiredSwitches: "windows-service",
		optional:         "log_file log_file_max_size v kubelet-path",
		switches:         "logtostderr alsologtostderr",
	}
	collectors = strings.Fields("cache container cpu cpu_info diskdrive logical_disk memory net os pagefile " +
		"physical_disk process service system tcp time udp")
)

func runLogRunner(p *simhost.Process) error {
	flags, err := logRunnerFlags.parse(p.Args)
	if err != nil {
		return err
	}
	_, sizeErr := resource.ParseQuantity(cmp.Or(flags.get("log-file-size"), "0"))
	_, ageErr := time.ParseDuration(cmp.Or(flags.get("log-file-age"), "0"))
	_, flushErr := time.ParseDuration(cmp.Or(flags.get("flush-interval"), "0"))
	if err := cmp.Or(sizeErr, ageErr, flushErr); err != nil {
		return err
	}
	return logged(p, flags.get("log-file"), func() error { return p.Exec(flags.set.Args()) })
}

func runExporter(p *simhost.Process) error {
	flags, err := exporterFlags.parse(p.Args)
	if err != nil {
		return err
	}
	log := flags.get("log.file")
	if slices.Contains([]string{"stdout", "stderr", "eventlog"}, log) {
		log = ""
	}
	return logged(p, log, func() error {
		for name := range strings.SplitSeq(flags.get("collectors.enabled"), ",") {
			if err := need(name == "" || slices.Contains(collectors, name), "unknown collector %s", name); err != nil {
				return err
			}
		}
		if path := flags.get("web.config.file"); path != "" {
			if err := checkWebConfig(p, path); err != nil {
				return err
			}
		}
		return idle(p)
	})
}

func checkWebConfig(p *simhost.Process, path string) error {
	config, err := readYAML[struct {
		TLS struct {
			Certificate string   `json:"cert_file"`
			Key         string   `json:"key_file"`
			MinVersion  string   `json:"min_version"`
			Suites      []string `json:"cipher_suites"`
		} `json:"tls_server_config"`
	}](p, path)
	if err != nil {
		return err
	}
	if !slices.Contains([]string{"", "TLS10", "TLS11", "TLS12", "TLS13"}, config.TLS.MinVersion) {
		return errors.New("unknown TLS version: " + config.TLS.MinVersion)
	}
	for _, name := range config.TLS.Suites {
		if !slices.ContainsFunc(tls.CipherSuites(), func(suite *tls.CipherSuite) bool { return suite.Name == name }) {
			return errors.New("unknown cipher: " + name)
		}
	}
	certificate, certificateErr := p.ReadFile(config.TLS.Certificate)
	key, keyErr := p.ReadFile(config.TLS.Key)
	_, pairErr := tls.X509KeyPair(certificate, key)
	return cmp.Or(certificateErr, keyErr, pairErr)
}

func runCSIProxy(p *simhost.Process) error {
	flags, err := csiProxyFlags.parse(p.Args)
	if err != nil {
		return err
	}
	return logged(p, flags.get("log_file"), func() error { return idle(p) })
}
