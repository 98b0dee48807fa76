package render

import (
	"fmt"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/spec/payload"
)

const (
	csiProxyService = "csi-proxy"
	mebibyte        = 1 << 20
)

func (b *builder) addCSIProxy() {
	log := b.logFile(csiProxyService)
	b.service(hostspec.Service{
		Name: csiProxyService,
		Command: []string{
			b.program(payload.CSIProxy), "-log_file=" + log, "-logtostderr=false",
			fmt.Sprint("-log_file_max_size=", (b.options.LogSize+mebibyte-1)/mebibyte), "-windows-service", b.verbosityFlag(),
		},
		Log: log,
		// A stop breaks the pipes that the node's CSI drivers hold, and any mount in progress.
		Critical: true,
	})
}
