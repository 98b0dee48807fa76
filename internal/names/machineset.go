package names

// What Machine API and the autoscaler read on a MachineSet and its Machines.
const (
	MachineSetLabel  = "machine.openshift.io/cluster-api-machineset"
	MachineRoleLabel = "machine.openshift.io/cluster-api-machine-role"
	MachineTypeLabel = "machine.openshift.io/cluster-api-machine-type"
	// AutoscalerMinSize makes a MachineSet one of the autoscaler's groups.
	AutoscalerMinSize = "machine.openshift.io/cluster-api-autoscaler-node-group-min-size"
	// CapacityLabels tells the autoscaler the labels of a node that does not exist yet.
	CapacityLabels = "capacity.cluster-autoscaler.kubernetes.io/labels"
	// CapacityTaints tells it the taints.
	CapacityTaints = "capacity.cluster-autoscaler.kubernetes.io/taints"
)
