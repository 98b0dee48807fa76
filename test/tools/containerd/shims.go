//go:build ignore

// What containerd needs of Windows and Wine 8 lacks: session 0, and a pipe whose first instance takes no client.
package main

import (
	"net"

	"github.com/Microsoft/go-winio"
	"github.com/containerd/containerd/sys"
	"golang.org/x/sys/windows/svc"
)

func init() {
	replace(svc.IsWindowsService, isService)
	replace(sys.GetLocalListener, listen)
}

// isService is asked only under --run-service.
func isService() (bool, error) { return true, nil }

// plugs occupy the instance that only reserves a pipe's name. Wine would hand it to the first client, who would wait for ever.
var plugs []net.Conn

func listen(path string, _, _ int) (net.Listener, error) {
	listener, err := winio.ListenPipe(path, nil)
	if err != nil {
		return nil, err
	}
	plug, err := winio.DialPipe(path, nil)
	plugs = append(plugs, plug)
	return listener, err
}
