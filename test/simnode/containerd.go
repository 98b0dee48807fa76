package simnode

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2"

	"github.com/winch-operator/winch/test/simhost"
)

const shimName = "containerd-shim-runhcs-v1.exe"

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
		} `toml:"io.containerd.grpc.v1.cri"`
	}
}

// containerd is a runtime that has started, as its kubelet sees it.
type containerd struct {
	process                *simhost.Process
	pipe                   string
	cniPlugins, cniConfigs string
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
		if err := errors.Join(err,
			need(facts.Containers, "the Containers feature is not in effect"),
			need(config.Version == 2, "the configuration's version is %d, not 2", config.Version),
			need(cri.SandboxImage != "", "the default sandbox image does not run on every Windows build"),
		); err != nil {
			return err
		}
		n.listen(&containerd{
			process:    p,
			pipe:       cmp.Or(config.GRPC.Address, `\\.\pipe\containerd-containerd`),
			cniPlugins: cmp.Or(cri.CNI.BinDir, `C:\Program Files\containerd\cni\bin`),
			cniConfigs: cmp.Or(cri.CNI.ConfDir, `C:\Program Files\containerd\cni\conf`),
		})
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

func (c *containerd) shimPath() string { return join(simhost.Dir(c.process.Executable()), shimName) }

// startContainer leaves a shim running, which outlives containerd and holds its executable.
func (c *containerd) startContainer() (err error) {
	if c.shim == nil || c.shim.Context().Err() != nil {
		c.shim, err = c.process.Detach([]string{c.shimPath()})
	}
	return err
}
