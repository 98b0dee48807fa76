package record

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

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
	// PayloadHalt and AgentHalt say why the rollout of the target's payload or agent is stopped, if it is.
	PayloadHalt, AgentHalt string
	// Upgrading names the hosts that were given a slot for the target payload and are not yet Ready on it.
	Upgrading []string
}

// ReadFleet gives the content of the fleet's ConfigMap.
func ReadFleet(configMap *corev1.ConfigMap) Fleet {
	data := configMap.Data
	return Fleet{
		Paused:         SwitchedOn(configMap, names.Paused),
		Target:         Applied{Payload: data["payload"], Agent: data["agent"], Key: data["key"], Version: data["version"]},
		KubeletVersion: data["kubeletVersion"],
		ProblemReason:  data["problemReason"], ProblemMessage: data["problemMessage"],
		PayloadHalt: data["payloadHalt"], AgentHalt: data["agentHalt"],
		Upgrading: strings.Fields(data["upgrading"]),
	}
}

// Data is the inverse of ReadFleet, but for the annotation.
func (f Fleet) Data() map[string]string {
	return map[string]string{
		"payload": f.Target.Payload, "agent": f.Target.Agent, "key": f.Target.Key, "version": f.Target.Version,
		"kubeletVersion": f.KubeletVersion,
		"problemReason":  f.ProblemReason, "problemMessage": f.ProblemMessage,
		"payloadHalt": f.PayloadHalt, "agentHalt": f.AgentHalt,
		"upgrading": strings.Join(f.Upgrading, " "), "format": strconv.Itoa(Format),
	}
}

// Halt says why a rollout is stopped, if one is.
func (f Fleet) Halt() string { return strings.TrimSpace(f.AgentHalt + " " + f.PayloadHalt) }

// StoredIn reports whether a ConfigMap says just this. Keys that a later version has left there do not count.
func (f Fleet) StoredIn(configMap *corev1.ConfigMap) bool {
	return maps.Equal(ReadFleet(configMap).Data(), f.Data())
}

// WithTarget moves the fleet to a target. A halt ends when its payload or agent is replaced, or when resume is set.
func (f Fleet) WithTarget(target Applied, resume bool) Fleet {
	target.Spec = ""
	// What cannot be read just now has not been replaced.
	target.Payload = cmp.Or(target.Payload, f.Target.Payload)
	target.Agent = cmp.Or(target.Agent, f.Target.Agent)
	target.Key = cmp.Or(target.Key, f.Target.Key)
	if target.Payload != f.Target.Payload {
		f.Upgrading = nil
	}
	if resume || target.Payload != f.Target.Payload {
		f.PayloadHalt = ""
	}
	if resume || target.Agent != f.Target.Agent {
		f.AgentHalt = ""
	}
	f.Target = target
	return f
}
