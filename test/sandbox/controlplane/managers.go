package controlplane

import (
	"errors"
	"os"

	"github.com/winch-operator/winch/test/sandbox/process"
)

// StartControllerManager starts the real kube-controller-manager, with all of its default controllers.
func (c *ControlPlane) StartControllerManager() (*process.Process, error) {
	if err := os.WriteFile(c.path("ca.key"), c.CA.KeyPEM(), 0o600); err != nil {
		return nil, err
	}
	return c.StartClient("kube-controller-manager",
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400",
		"--root-ca-file="+c.path("ca.crt"), "--service-account-private-key-file="+c.path("tokens.key"),
		"--cluster-signing-cert-file="+c.path("ca.crt"), "--cluster-signing-key-file="+c.path("ca.key"),
		"--flex-volume-plugin-dir="+c.path("volume-plugins"),
		// Simulated kubelets send no heartbeats. The simulation says itself when one has fallen silent.
		"--node-monitor-grace-period=8760h", "--node-monitor-period=500ms",
	)
}

// StartScheduler starts the real kube-scheduler.
func (c *ControlPlane) StartScheduler() (*process.Process, error) {
	return c.StartClient("kube-scheduler", "--leader-elect=false", "--secure-port=0")
}

// StartClient starts a program with an administrator's kubeconfig. The audit log shows it as sandbox:PROGRAM.
func (c *ControlPlane) StartClient(program string, args ...string) (*process.Process, error) {
	path := c.path(program + ".kubeconfig")
	kubeconfig, err := Kubeconfig(c.Administrator("sandbox:" + program))
	if err := errors.Join(err, os.WriteFile(path, kubeconfig, 0o600)); err != nil {
		return nil, err
	}
	return c.start(program, append(args, "--kubeconfig="+path))
}
