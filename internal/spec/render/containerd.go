package render

import (
	"github.com/pelletier/go-toml/v2"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/registries"
	"github.com/winch-operator/winch/internal/spec/payload"
)

// PauseImage is the image that holds each pod's network.
const PauseImage = registries.PauseName

const containerdService = "containerd"

func (b *builder) addContainerd() {
	containerd := b.program(payload.Containerd)
	shim := b.program(payload.Shim)
	config := b.file(containerdConfigPath, containerdConfig())
	log := b.rotatedByAgent(b.logFile(containerdService))
	b.directory(registriesDir)
	b.core.DefenderExclusions = append(b.core.DefenderExclusions, containerd)
	b.service(hostspec.Service{
		Name: containerdService,
		Command: []string{
			containerd, "--config", config, "--log-file", log, "--log-level", b.logLevel(), "--run-service",
		},
		Environment: b.proxyEnvironment(),
		Reads:       []string{config, shim},
		Helpers:     []string{shim},
		Log:         log,
		Critical:    true,
	})
}

// containerdSettings are those that differ from containerd's defaults. Its own types would bring in all of containerd.
type containerdSettings struct {
	Version         int      `toml:"version"`
	DisabledPlugins []string `toml:"disabled_plugins"`
	Plugins         struct {
		CRI criSettings `toml:"io.containerd.grpc.v1.cri"`
	} `toml:"plugins"`
}

type criSettings struct {
	SandboxImage        string `toml:"sandbox_image"`
	PullProgressTimeout string `toml:"image_pull_progress_timeout"`
	CNI                 struct {
		BinDir  string `toml:"bin_dir"`
		ConfDir string `toml:"conf_dir"`
		IPPref  string `toml:"ip_pref"`
	} `toml:"cni"`
	Registry struct {
		ConfigPath string `toml:"config_path"`
	} `toml:"registry"`
	Containerd struct {
		DefaultRuntime string                     `toml:"default_runtime_name"`
		Runtimes       map[string]runtimeSettings `toml:"runtimes"`
	} `toml:"containerd"`
}

// runtimeSettings lists no annotations, so that a pod cannot hand options to the shim.
type runtimeSettings struct {
	Type                 string   `toml:"runtime_type"`
	PodAnnotations       []string `toml:"pod_annotations"`
	ContainerAnnotations []string `toml:"container_annotations"`
}

func containerdConfig() []byte {
	settings := containerdSettings{Version: 2, DisabledPlugins: []string{"io.containerd.nri.v1.nri"}}
	cri := &settings.Plugins.CRI
	cri.SandboxImage = PauseImage
	cri.PullProgressTimeout = "30m0s" // Unpacking one Windows layer can outlast the default.
	cri.CNI.BinDir, cri.CNI.ConfDir, cri.CNI.IPPref = cniDir, cniConfigDir, "ipv4"
	cri.Registry.ConfigPath = registriesDir
	cri.Containerd.DefaultRuntime = names.RuntimeHandler
	cri.Containerd.Runtimes = map[string]runtimeSettings{names.RuntimeHandler: {Type: "io.containerd.runhcs.v1"}}
	return must(toml.Marshal(settings))
}
