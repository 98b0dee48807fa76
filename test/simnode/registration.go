package simnode

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
	// silenceGrace is how long a Node outlives its kubelet.
	silenceGrace = 3 * time.Second
)

// Writes to the Node go by the cluster's context, not the process's: one that was abandoned in flight
// could land after the report that the kubelet has stopped.

// register creates the Node, or takes over one that exists. A Node that is deleted later is not made again.
func (k *kubelet) register() error {
	_, fault := k.checkRuntime()
	if k.stopping() {
		return context.Canceled
	}
	created, err := k.client.Load().Nodes().Create(k.node.cluster.ctx, k.initialNode(fault), metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return k.report(fault)
	}
	if err == nil {
		k.noteReport(created)
	}
	return err
}

func (k *kubelet) initialNode(fault error) *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("4"),
		corev1.ResourceMemory: resource.MustParse("16Gi"),
		corev1.ResourcePods:   *resource.NewQuantity(int64(k.config.MaxPods), resource.DecimalSI),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: k.name, Labels: labels.Merge(k.labels, labels.Set{
			corev1.LabelHostname:     k.name,
			corev1.LabelOSStable:     "windows",
			corev1.LabelArchStable:   "amd64",
			corev1.LabelWindowsBuild: k.build,
		})},
		Spec: corev1.NodeSpec{Taints: slices.Clone(k.config.RegisterWithTaints), ProviderID: k.config.ProviderID},
		Status: corev1.NodeStatus{
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: k.address.String()},
				{Type: corev1.NodeHostName, Address: k.name},
			},
			Capacity:    capacity,
			Allocatable: capacity,
			Conditions:  []corev1.NodeCondition{k.heartbeat(fault)},
			NodeInfo:    *k.systemInfo(),
		},
	}
	if k.externalCloud {
		node.Annotations = map[string]string{"alpha.kubernetes.io/provided-node-ip": k.address.String()}
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: uninitializedTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule})
	}
	return node
}

func (k *kubelet) systemInfo() *corev1.NodeSystemInfo {
	facts, _ := k.process.Facts() // A kubelet that was killed reports nothing more.
	return &corev1.NodeSystemInfo{
		BootID:                  facts.BootID,
		KernelVersion:           k.build,
		OSImage:                 "Windows Server (simulated)",
		OperatingSystem:         "windows",
		Architecture:            "amd64",
		ContainerRuntimeVersion: "containerd://simulated",
		KubeletVersion:          k.process.Image.Version,
	}
}

func readyCondition(fault error) corev1.NodeCondition {
	condition := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status",
	}
	if fault != nil {
		condition.Status, condition.Reason, condition.Message = corev1.ConditionFalse, "KubeletNotReady", fault.Error()
	}
	return condition
}

// heartbeat gives the condition to post now. The API keeps whole seconds, and a real kubelet takes longer than one
// to restart, so the first heartbeat of a run is in a later second than any before it.
func (k *kubelet) heartbeat(fault error) corev1.NodeCondition {
	last, next := k.node.ready, readyCondition(fault)
	earliest := last.LastHeartbeatTime.Time
	if k.reported == nil {
		earliest = earliest.Add(time.Second)
	}
	next.LastHeartbeatTime = metav1.NewTime(slices.MaxFunc([]time.Time{time.Now().Truncate(time.Second), earliest}, time.Time.Compare))
	if next.LastTransitionTime = last.LastTransitionTime; next.Status != last.Status {
		next.LastTransitionTime = metav1.Now()
	}
	return next
}

// syncStatus writes only when the Node says something other than what is so.
func (k *kubelet) syncStatus(fault error) error {
	node := cached[corev1.Node](k.node.cluster.nodes, k.name)
	if node == nil {
		return nil
	}
	if order, _ := resourceversion.CompareResourceVersion(node.ResourceVersion, k.reported.ResourceVersion); order < 0 {
		node = k.reported
	}
	want := readyCondition(fault)
	if k.stopping() || slices.ContainsFunc(node.Status.Conditions, func(have corev1.NodeCondition) bool {
		return have.Type == want.Type && have.Status == want.Status && have.Message == want.Message
	}) {
		return nil
	}
	return ignoreNotFound(k.report(fault))
}

func (k *kubelet) report(fault error) error {
	node, err := patchStatus(k.node.cluster.ctx, k.client.Load(), k.name, k.heartbeat(fault), k.systemInfo())
	if err == nil {
		k.noteReport(node)
	}
	return err
}

func (k *kubelet) noteReport(node *corev1.Node) {
	k.reported = node
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			k.node.ready = condition
		}
	}
}

// reportSilence stands in for the node lifecycle controller, unless another kubelet has spoken since.
func (k *kubelet) reportSilence() {
	n, cluster := k.node, k.node.cluster
	n.kubeletTurn.Lock()
	defer n.kubeletTurn.Unlock()
	if node := cached[corev1.Node](cluster.nodes, k.name); n.lastKubelet != k || node == nil || node.UID != k.reported.UID {
		return
	}
	ctx, cancel := context.WithTimeout(cluster.ctx, requestTimeout)
	defer cancel()
	condition := &n.ready
	condition.Status, condition.Reason, condition.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
	condition.LastTransitionTime = metav1.Now()
	// With the API server gone for this long, there is nobody to tell.
	_ = persist(ctx, func() error {
		_, err := patchStatus(ctx, cluster.admin.CoreV1(), k.name, *condition, nil)
		return ignoreNotFound(err)
	})
}

func patchStatus(ctx context.Context, as coreclient.NodesGetter, name string, ready corev1.NodeCondition, info *corev1.NodeSystemInfo) (*corev1.Node, error) {
	var patch struct {
		Status struct {
			Conditions []corev1.NodeCondition `json:"conditions"`
			NodeInfo   *corev1.NodeSystemInfo `json:"nodeInfo,omitempty"`
		} `json:"status"`
	}
	patch.Status.Conditions, patch.Status.NodeInfo = []corev1.NodeCondition{ready}, info
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return as.Nodes().Patch(ctx, name, types.StrategicMergePatchType, body, metav1.PatchOptions{}, "status")
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
