package simnode

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/winch-operator/winch/test/simhost"
)

// kubelet is one run of the program.
type kubelet struct {
	*kubeletSettings
	node    *Node
	process *simhost.Process
	client  atomic.Pointer[client]
	// reported is the Node as this kubelet last wrote it.
	reported *corev1.Node
	// handled holds the version of each pod that was last acted on, so that a lagging watch causes no second write.
	handled map[types.UID]string
	// stuck holds the pods whose sandbox has failed.
	stuck map[types.UID]*stuckPod
}

func (n *Node) runKubelet(p *simhost.Process) error {
	settings, err := readKubeletSettings(p)
	if err != nil {
		return err
	}
	if _, err := n.connect(settings.pipe); err != nil {
		return err
	}
	k := &kubelet{kubeletSettings: settings, node: n, process: p, stuck: map[types.UID]*stuckPod{}}
	bootstrap, err := k.prepareIdentity()
	if err != nil {
		return err
	}
	p.Started()

	ctx := p.Context()
	if bootstrap != nil {
		if err := k.obtain(ctx, bootstrap, clientCertificate); err != nil {
			return err
		}
	}
	own, err := n.cluster.dial(p, k.kubeconfig)
	if err != nil {
		return err
	}
	k.client.Store(own)

	n.kubeletTurn.Lock()
	defer n.kubeletTurn.Unlock()
	if err := persist(ctx, k.register); err != nil {
		return err
	}
	n.lastKubelet = k
	defer func() { time.AfterFunc(silenceGrace, k.reportSilence) }()
	go k.keepCertificates(ctx)
	k.serve(ctx)
	return nil
}

// serve keeps the Node's status and the pods in step with the host. It sends a heartbeat only as it starts, or with news.
func (k *kubelet) serve(ctx context.Context) {
	for delay := firstRetry; ctx.Err() == nil; {
		hostChanged, nodeChanged := k.process.Host().Changed(), k.node.cluster.changed(nodeTopic(k.name))
		var retry <-chan time.Time
		runtime, fault := k.checkRuntime()
		if errors.Join(k.syncStatus(fault), k.syncPods(ctx, runtime)) != nil {
			retry, delay = time.After(delay), min(2*delay, slowestRetry)
		} else if delay = firstRetry; len(k.stuck) > 0 {
			retry = time.After(sandboxRetry / 4)
		}
		select {
		case <-hostChanged:
		case <-nodeChanged:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

func (k *kubelet) stopping() bool { return k.process.Context().Err() != nil }

// checkRuntime gives the runtime if it calls itself ready, and otherwise the reason why not. It does so as soon as
// it has loaded a CNI file: only a pod shows whether that works.
func (k *kubelet) checkRuntime() (*containerd, error) {
	runtime, err := k.node.connect(k.pipe)
	if err == nil && runtime.cni.Load() == nil {
		return nil, errNoCNI
	}
	return runtime, err
}
