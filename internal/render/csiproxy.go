package render

import (
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/payload"
)

const csiProxyService = "csi-proxy"

func (b *builder) addCSIProxy() {
	b.service(hostspec.Service{
		Name: csiProxyService,
		Command: []string{
			b.program(payload.CSIProxy), "-log_file=" + b.logFile(csiProxyService), "-logtostderr=false", "-windows-service", b.verbosityFlag(),
		},
		// A stop breaks the pipes that the node's CSI drivers hold, and any mount in progress.
		Critical: true,
	})
}
