package target

import (
	"time"

	"k8s.io/client-go/discovery"

	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/payload"
	"github.com/winch-operator/winch/internal/ssh/remote"
)

// files are the agent and the payload. They are part of the pod, so once they are good they are not read again.
type files struct {
	server discovery.ServerVersionInterface

	agentSource remote.Source
	loaded      *payload.Payload
	cause       reason.Cause
	checked     time.Time
}

func (f *files) agent(path string) (source remote.Source, err error) {
	if f.agentSource.Open == nil {
		f.agentSource, err = remote.FileSource(path)
	}
	return f.agentSource, err
}

// payload gives the payload, or why it must not be applied. Its kubelet's version is given either way, if known.
func (f *files) payload(dir string) (usable *payload.Payload, kubeletVersion string, cause reason.Cause) {
	if f.checked.IsZero() || f.cause != (reason.Cause{}) && time.Since(f.checked) >= refreshInterval {
		f.checked = time.Now()
		f.cause = f.check(dir)
	}
	if f.loaded != nil {
		kubeletVersion = f.loaded.KubeletVersion()
	}
	if f.cause != (reason.Cause{}) {
		return nil, kubeletVersion, f.cause
	}
	return f.loaded, kubeletVersion, reason.Cause{}
}

func (f *files) check(dir string) reason.Cause {
	if f.loaded == nil {
		loaded, err := payload.Load(dir)
		if err != nil {
			return invalidPayload(err)
		}
		f.loaded = loaded
	}
	server, err := f.server.ServerVersion()
	if err != nil {
		return reason.ClusterNotReady.Because("The API server's version cannot be read: %v.", err)
	}
	if err := payload.CheckSkew(f.loaded.KubeletVersion(), server.GitVersion); err != nil {
		return reason.PayloadTooNew.Because("The payload is not applied: %v.", err)
	}
	return reason.Cause{}
}

func invalidPayload(err error) reason.Cause {
	return reason.PayloadInvalid.Because("The payload cannot be used: %v. Check the image and the log of the "+
		"operator's init container `payload`.", err)
}
