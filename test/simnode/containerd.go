package simnode

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"

	"github.com/pelletier/go-toml/v2"

	"github.com/winch-operator/winch/test/simhost"
)

const (
	shimName = "containerd-shim-runhcs-v1.exe"
	// These are containerd's defaults on Windows.
	defaultRuntime, windowsRuntimeType = "runhcs-wcow-process", "io.containerd.runhcs.v1"
)

var containerdFlags = grammar{
	required:         "config",
	requiredSwitches: "run-service",
	optional:         "log-file log-level service-name",
}

type containerdConfig struct {
	Version int
	GRPC    struct{ Address string }
	Plugins struct {
		CRI struct {
			SandboxImage string `toml:"sandbox_image"`
			CNI          struct {
				BinDir  string `toml:"bin_dir"`
				ConfDir string `toml:"conf_dir"`
			}
			Containerd struct {
				DefaultRuntime string `toml:"default_runtime_name"`
				Runtimes       map[string]struct {
					Type string `toml:"runtime_type"`
				}
			}
		} `toml:"io.containerd.grpc.v1.cri"`
	}
}

// containerd is a runtime that has started, as its kubelet sees it.
type containerd struct {
	process                   *simhost.Process
	pipe                      string
	cniPlugins                string
	sandboxImage, runtimeType string
	// cni is the configuration that it has loaded, if any.
	cni atomic.Pointer[cniConfig]
	// shim is the process that holds this runtime's containers. Only the kubelet touches the field.
	shim *simhost.Process
}

func (n *Node) runContainerd(p *simhost.Process) error {
	flags, err := containerdFlags.parse(p.Args)
	if err != nil {
		return err
	}
	return logged(p, flags.get("log-file"), func() error {
		text, err := p.ReadFile(flags.get("config"))
		if err != nil {
			return err
		}
		var config containerdConfig
		if err := toml.Unmarshal(text, &config); err != nil {
			return fmt.Errorf("%s: %w", flags.get("config"), err)
		}
		facts, err := p.Facts()
		cri := config.Plugins.CRI
		runtimeName := cmp.Or(cri.Containerd.DefaultRuntime, defaultRuntime)
		settings, defined := cri.Containerd.Runtimes[runtimeName]
		if err := errors.Join(err,
			need(defined || runtimeName == defaultRuntime, "no corresponding runtime configured in `containerd.runtimes` for `containerd` `default_runtime_name = %q`", runtimeName),
			need(facts.Containers, "the Containers feature is not in effect"),
			need(config.Version == 2, "the configuration's version is %d, not 2", config.Version),
			need(cri.SandboxImage != "", "the default sandbox image does not run on every Windows build"),
		); err != nil {
			return err
		}
		runtime := &containerd{
			process:      p,
			pipe:         cmp.Or(config.GRPC.Address, `\\.\pipe\containerd-containerd`),
			cniPlugins:   cmp.Or(cri.CNI.BinDir, `C:\Program Files\containerd\cni\bin`),
			sandboxImage: cri.SandboxImage,
			runtimeType:  cmp.Or(settings.Type, windowsRuntimeType),
		}
		cniConfigs := cmp.Or(cri.CNI.ConfDir, `C:\Program Files\containerd\cni\conf`)
		if err := errors.Join(p.MkdirAll(cniConfigs), p.Watch(cniConfigs, runtime.loadCNI)); err != nil {
			return err
		}
		n.listen(runtime)
		return idle(p)
	})
}

// listen makes a runtime the one that answers. One that has been killed must not displace its successor.
func (n *Node) listen(runtime *containerd) {
	for old := n.runtime.Load(); runtime.process.Context().Err() == nil; old = n.runtime.Load() {
		if n.runtime.CompareAndSwap(old, runtime) {
			return
		}
	}
}

// connect finds the runtime that listens on a pipe.
func (n *Node) connect(pipe string) (*containerd, error) {
	runtime := n.runtime.Load()
	if runtime == nil || runtime.process.Context().Err() != nil || runtime.pipe != pipe {
		return nil, fmt.Errorf("container runtime is down: nothing listens on %s", pipe)
	}
	return runtime, nil
}

var errNoCNI = errors.New("container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady " +
	"message:Network plugin returns error: cni plugin not initialized")

// runSandbox starts a pod, or fails in containerd's words. The first leaves a shim running, which outlives
// containerd and holds its executable.
func (c *containerd) runSandbox(uid, pod string, clusterDNS netip.Addr) (address netip.Addr, err error) {
	p, config := c.process, c.cni.Load()
	if p.Host().Knobs().SandboxImageUnpullable {
		return address, pullFailure(c.sandboxImage)
	}
	if config == nil {
		return address, errNoCNI
	}
	networkFailure := func(cause error) error {
		return fmt.Errorf(`failed to setup network for sandbox "%x": plugin type=%q name=%q failed (add): %w`,
			sha256.Sum256([]byte(uid)), config.Type, config.Name, cause)
	}
	if err := c.checkNetwork(config, clusterDNS); err != nil {
		return address, networkFailure(err)
	}
	if err := c.startShim(); err != nil {
		return address, fmt.Errorf("failed to create containerd task: failed to start shim: %w", err)
	}
	if address, err = p.StartPod(uid, pod, config.Name); err != nil {
		return address, networkFailure(err)
	}
	return address, nil
}

func (c *containerd) startShim() (err error) {
	path := join(simhost.Dir(c.process.Executable()), shimName)
	err = cmp.Or(need(c.runtimeType == windowsRuntimeType, "failed to resolve runtime path: runtime %q binary not installed", c.runtimeType),
		c.process.CanRun(path, shimName))
	if err == nil && (c.shim == nil || c.shim.Context().Err() != nil) {
		c.shim, err = c.process.Detach([]string{path})
	}
	return err
}

func pullFailure(image string) error {
	registry, rest, _ := strings.Cut(image, "/")
	repository, tag, _ := strings.Cut(rest, ":")
	return fmt.Errorf(`failed to get sandbox image %[1]q: failed to pull image %[1]q: failed to pull and unpack image %[1]q: `+
		`failed to resolve reference %[1]q: failed to do request: Head "https://%[2]s/v2/%[3]s/manifests/%[4]s": `+
		`dial tcp: lookup %[2]s: no such host`, image, registry, repository, tag)
}
