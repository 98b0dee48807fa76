//go:build windows

package main

import (
	"errors"
	"os"
	"time"

	"github.com/Microsoft/hcsshim"
	"golang.org/x/sys/windows/svc/mgr"
)

const cniFile = `C:\k\cni\config\cni.conf`

// startNode is what the agent's time is compared with. It knows the subnet beforehand, checks nothing, and leaves all
// that the Node's condition does not depend on until last. Like the agent, it keeps pods off a network that is not there.
func startNode(cniCopy string) error {
	if err := errors.Join(os.Remove(cniFile), start("containerd", "kubelet", "hybrid-overlay-node")); err != nil {
		return err
	}
	for {
		if _, err := hcsshim.GetHNSNetworkByName("OVNKubernetesHybridOverlayNetwork"); err == nil {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	content, err := os.ReadFile(cniCopy)
	return errors.Join(err, os.WriteFile(cniFile, content, 0o600), start("kube-proxy", "windows_exporter", "csi-proxy"))
}

func start(names ...string) error {
	for _, name := range names {
		service, err := (&mgr.Mgr{Handle: manager()}).OpenService(name)
		if err != nil {
			return err
		}
		if err := errors.Join(service.Start(), service.Close()); err != nil {
			return err
		}
	}
	return nil
}
