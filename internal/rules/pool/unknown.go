package pool

import (
	"reflect"
	"slices"
	"strings"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/rules/finding"
)

var (
	unknownField = finding.Declare("pool-field", "A field does not exist")
	unsupported  = finding.Declare("pool-kubelet-unsupported", "A setting of the kubelet is one that Windows or the join cannot bear")
)

// refusedSettings say why a pool cannot have the kubelet's settings that start with these words.
var refusedSettings = []struct{ why, prefixes string }{
	{
		"is for Linux, and does nothing or does harm on Windows; remove it",
		"cgroup enforceNodeAllocatable cpuManager cpuCFS memoryManager topologyManager reservedSystemCPUs reservedMemory podPidsLimit " +
			"allowedUnsafeSysctls failSwapOn memorySwap seccomp singleProcessOOMKill userNamespaces protectKernel systemCgroups kubeletCgroups " +
			"systemReservedCgroup kubeReservedCgroup resolvConf",
	},
	{
		"is Winch's to set, because the join depends on it; remove it",
		"authentication authorization cluster containerRuntimeEndpoint rotateCertificates serverTLSBootstrap registerNode featureGates tls " +
			"address port staticPod providerID",
	},
	{"is applied only as a node registers; use spec.taints", "registerWithTaints"},
	{"is not known to work on Windows behind kube-log-runner; remove it: Winch drains a node before it restarts it", "shutdownGracePeriod"},
}

func (c *check) unknownFields(fields []v1alpha1.UnknownField) {
	for _, field := range fields {
		path, known := "spec."+field.Path, siblings(field.Path)
		name := path[strings.LastIndexByte(path, '.')+1:]
		ofKubelet := strings.HasPrefix(field.Path, "kubelet.")
		switch meant := finding.Closest(name, known); {
		case meant != "":
			c.add(unknownField.Deny(path, field.Value, "there is no such field; write %s", meant))
		case ofKubelet:
			c.add(unsupported.Deny(path, field.Value, "%s", whyRefused(name)))
		default:
			c.add(unknownField.Deny(path, "", "there is no such field; choose from %s", strings.Join(known, ", ")))
		}
	}
}

func whyRefused(setting string) string {
	for _, group := range refusedSettings {
		if slices.ContainsFunc(strings.Fields(group.prefixes), func(prefix string) bool { return strings.HasPrefix(setting, prefix) }) {
			return group.why
		}
	}
	return "is not a setting that a pool can change; `oc explain windowspool.spec.kubelet` lists those"
}

// siblings names the fields that exist where a path ends.
func siblings(path string) []string {
	parent := reflect.TypeFor[v1alpha1.WindowsPoolSpec]()
	for step := range strings.SplitSeq(path, ".") {
		step, _, _ = strings.Cut(step, "[")
		i := slices.Index(fieldNames(parent), step)
		if i < 0 {
			break
		}
		child := parent.Field(i).Type
		if child.Kind() == reflect.Pointer || child.Kind() == reflect.Slice {
			child = child.Elem()
		}
		if child.Kind() == reflect.Struct {
			parent = child
		}
	}
	return slices.DeleteFunc(fieldNames(parent), func(name string) bool { return name == "-" })
}

func fieldNames(structure reflect.Type) (names []string) {
	for field := range structure.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}
