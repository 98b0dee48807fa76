package record

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/names"
)

// Fleet is what the fleet's ConfigMap says about all hosts at once.
type Fleet struct {
	// Paused is the administrator's annotation. The rest is Winch's data.
	Paused bool
	// Target is what every host is being brought to. Its Spec is empty, since each host has its own.
	Target Applied
	// KubeletVersion is the payload's, when it can be told.
	KubeletVersion string
	// ProblemReason and ProblemMessage say what stops work on every host, if anything.
	ProblemReason, ProblemMessage string
	// HaltedOn is the payload or agent whose rollout is stopped, and HaltMessage says why.
	HaltedOn, HaltMessage string
}

// ReadFleet gives the content of the fleet's ConfigMap.
func ReadFleet(configMap *corev1.ConfigMap) Fleet {
	data := configMap.Data
	_, paused := configMap.Annotations[names.Paused]
	return Fleet{
		Paused:         paused,
		Target:         Applied{Payload: data["payload"], Agent: data["agent"], Key: data["key"], Version: data["version"]},
		KubeletVersion: data["kubeletVersion"],
		ProblemReason:  data["problemReason"], ProblemMessage: data["problemMessage"],
		HaltedOn: data["haltedOn"], HaltMessage: data["haltMessage"],
	}
}

// Data is the inverse of ReadFleet, but for the annotation.
func (f Fleet) Data() map[string]string {
	return map[string]string{
		"payload": f.Target.Payload, "agent": f.Target.Agent, "key": f.Target.Key, "version": f.Target.Version,
		"kubeletVersion": f.KubeletVersion,
		"problemReason":  f.ProblemReason, "problemMessage": f.ProblemMessage,
		"haltedOn": f.HaltedOn, "haltMessage": f.HaltMessage,
	}
}
