package simnode

import (
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/test/simhost"
)

// Node is the software of one host.
type Node struct {
	cluster *Cluster
	// runtime is the containerd that last started.
	runtime atomic.Pointer[containerd]
	// kubeletTurn is held by whoever speaks for the Node: one kubelet, or the controller that notices its silence.
	kubeletTurn sync.Mutex
	// lastKubelet is the one that last registered, and ready what it last said. kubeletTurn guards both.
	lastKubelet                *kubelet
	ready                      corev1.NodeCondition
	renewKubelet, renewOverlay chan struct{}
	// upstream is what upstream's daemon would read from the cluster.
	upstream atomic.Pointer[Upstream]
}

// NewNode makes the software for one host.
func (c *Cluster) NewNode() *Node {
	return &Node{cluster: c, renewKubelet: make(chan struct{}, 1), renewOverlay: make(chan struct{}, 1)}
}

// Programs is the value for simhost.Config.Programs.
func (n *Node) Programs() map[string]simhost.Program {
	return map[string]simhost.Program{
		"containerd.exe":               n.runContainerd,
		"kube-log-runner.exe":          runLogRunner,
		"kubelet.exe":                  n.runKubelet,
		"hybrid-overlay-node.exe":      n.runOverlay,
		"kube-proxy.exe":               n.runKubeProxy,
		"windows_exporter.exe":         runExporter,
		"csi-proxy.exe":                runCSIProxy,
		"azure-cloud-node-manager.exe": n.runNodeManager,
		daemonName + ".exe":            n.runDaemon,
	}
}

// RenewCertificates makes the kubelet ask for new client and serving certificates, and the overlay leave one more
// certificate file, as they do when theirs grow old. It does not wait.
func (n *Node) RenewCertificates() {
	for _, program := range []chan struct{}{n.renewKubelet, n.renewOverlay} {
		select {
		case program <- struct{}{}:
		default:
		}
	}
}

// idle is the rest of the life of a service that has nothing left to do.
func idle(p *simhost.Process) error {
	p.Started()
	<-p.Context().Done()
	return nil
}
