package v1alpha1

// KubeletSettings are those fields of the kubelet's configuration that work on Windows and that a join does not
// depend on. Each has the kubelet's own name.
//
// +kubebuilder:pruning:PreserveUnknownFields
type KubeletSettings struct {
	// maxPods is the most pods that a node runs. The default is 250.
	MaxPods *int32 `json:"maxPods,omitempty"`
	// systemReserved keeps cpu, memory and ephemeral-storage from pods, for Windows. The defaults are 500m, 2Gi and 1Gi,
	// and each stays unless it is named.
	SystemReserved map[string]Amount `json:"systemReserved,omitempty"`
	// kubeReserved keeps more of the same three, for the kubelet and containerd. The default is none.
	KubeReserved map[string]Amount `json:"kubeReserved,omitempty"`
	// evictionHard sets the amount or percentage of memory.available, nodefs.available and imagefs.available below
	// which pods are evicted. The defaults are 500Mi, 10% and 15%, and each stays unless it is named. 0% turns one off.
	EvictionHard map[string]Amount `json:"evictionHard,omitempty"`

	// imageGCHighThresholdPercent is how full the disk is when unused images start to be deleted. The default is 85.
	ImageGCHighThresholdPercent *int32 `json:"imageGCHighThresholdPercent,omitempty"`
	// imageGCLowThresholdPercent is how full it is when that stops. The default is 80.
	ImageGCLowThresholdPercent *int32 `json:"imageGCLowThresholdPercent,omitempty"`
	// imageMinimumGCAge is how long an unused image is kept at least. The default is 2m.
	ImageMinimumGCAge Duration `json:"imageMinimumGCAge,omitempty"`
	// imageMaximumGCAge is how long an unused image is kept at most. The default is no limit.
	ImageMaximumGCAge Duration `json:"imageMaximumGCAge,omitempty"`

	// containerLogMaxSize is the size at which a container's log is rotated. The default is 50Mi.
	ContainerLogMaxSize Amount `json:"containerLogMaxSize,omitempty"`
	// containerLogMaxFiles is how many log files a container has at most, 2 or more. The default is 5.
	ContainerLogMaxFiles *int32 `json:"containerLogMaxFiles,omitempty"`

	// serializeImagePulls pulls one image at a time. The default is false.
	SerializeImagePulls *bool `json:"serializeImagePulls,omitempty"`
	// maxParallelImagePulls is the most images that are pulled at once. The default is no limit.
	MaxParallelImagePulls *int32 `json:"maxParallelImagePulls,omitempty"`
	// registryPullQPS is the most pulls that start in a second, or 0 for no limit. The default is 5.
	RegistryPullQPS *int32 `json:"registryPullQPS,omitempty"`
	// registryBurst is the most pulls that start at once. The default is 10.
	RegistryBurst *int32 `json:"registryBurst,omitempty"`
	// runtimeRequestTimeout is how long the kubelet waits for containerd, but for pulls. The default is 10m.
	RuntimeRequestTimeout Duration `json:"runtimeRequestTimeout,omitempty"`
}
