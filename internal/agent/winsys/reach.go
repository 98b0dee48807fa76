//go:build windows

package winsys

import (
	"context"
	"net"
	"net/http"
)

func (system) Reach(ctx context.Context, hostPort string) error {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", hostPort)
	if err != nil {
		return err
	}
	return connection.Close()
}

// Metadata keeps no connection, since none survives the making of the vSwitch.
func (system) Metadata() http.RoundTripper {
	return &http.Transport{DisableKeepAlives: true}
}
