package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/sandbox/resolver"
	"github.com/winch-operator/winch/test/wine"
)

const (
	// WineList is the file of a windows-instances that lists the Wine host.
	WineList = "wine.yaml"

	// windowsDir, in bin/, holds what `make build-real` builds for Windows.
	windowsDir  = "windows"
	wineDir     = internalsDir + "/wine"
	wineDNSName = wine.ComputerName + "." + resolver.Domain
)

// WinePlatforms are those on which a node needs no cloud's metadata service.
var WinePlatforms = []configv1.PlatformType{configv1.NonePlatformType, configv1.VSpherePlatformType, configv1.NutanixPlatformType}

// winePrograms names the build for each payload file that the Wine host runs. It only stores the others.
var winePrograms = map[string]string{
	"kubelet.exe":             "kubelet.exe",
	"kube-proxy.exe":          "kube-proxy.exe",
	"kube-log-runner.exe":     "kube-log-runner.exe",
	"containerd.exe":          "containerd.exe",
	"windows_exporter.exe":    "windows_exporter.exe",
	"hybrid-overlay-node.exe": "hybrid-overlay-node.exe",
	"csi-proxy.exe":           "standin.exe",
}

// prepareWine comes first, because a new network namespace has not even loopback.
func (s *Sandbox) prepareWine(context.Context) error {
	if !s.options.Wine {
		return nil
	}
	claim, err := wine.ClaimNetwork()
	if err != nil {
		return err
	}
	s.onClose(func() { claim.Close() })
	s.realPrograms = map[string][]byte{}
	for name, build := range winePrograms {
		if s.realPrograms[name], err = os.ReadFile(s.bin(windowsDir + "/" + build)); err != nil {
			return fmt.Errorf("%w: run `make build-real`, and keep the files of bin/ together", err)
		}
	}
	return nil
}

func (s *Sandbox) addWineHost(context.Context) (err error) {
	if !s.options.Wine {
		return nil
	}
	s.Wine, err = wine.StartHost(wine.HostConfig{
		Dir: s.Path(wineDir), Programs: s.bin(windowsDir),
		SSHPort: s.sshAt.Port(), AuthorizedKey: s.Key.Line, RebootTime: s.options.RebootTime,
	})
	if err != nil {
		return err
	}
	s.onClose(s.Wine.Close)
	s.DNS.Set(wineDNSName, wine.Address)
	return s.writeFile(WineList, fmt.Appendf(nil,
		"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: windows-instances\n  namespace: %s\ndata:\n  %s: username=%s\n",
		Namespace, wine.Address, wine.User))
}

// ListWine makes windows-instances name exactly the Wine host.
func (s *Sandbox) ListWine(ctx context.Context) error {
	_, err := s.Kubectl(ctx, nil, "apply", "--filename="+s.Path(WineList))
	return err
}

// IsWine says whether an address or a name is the Wine host's.
func (s *Sandbox) IsWine(name string) bool {
	return s.options.Wine && slices.Contains([]string{wine.Address.String(), wine.ComputerName, wineDNSName}, cleanHostName(name))
}

func (s *Sandbox) wineInstance() openshift.Instance {
	return s.NewInstance(wine.ComputerName, s.Zone(), wine.Address)
}

func (s *Sandbox) hostCIDRs() string {
	if s.options.Wine {
		return fmt.Sprintf("%s,%s/32", hostNetwork, wine.Address)
	}
	return hostNetwork
}

func (o *Options) checkWine() error {
	switch {
	case !o.Wine:
		return nil
	case !slices.Contains(WinePlatforms, o.Platform):
		return fmt.Errorf("on %s a node needs its cloud's metadata service, which the Wine host lacks: choose one of %v", o.Platform, WinePlatforms)
	case o.PayloadMB != 0:
		return errors.New("the payload of the Wine host is the real one, whose size cannot be chosen")
	}
	return nil
}
