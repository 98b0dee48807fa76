package wine

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os/exec"
)

// Address is the host's. The kubelet refuses one on 127.0.0.0/8, so it is from a range kept for documentation.
var Address = netip.MustParseAddr("192.0.2.7")

// ClaimNetwork gives Address to this network namespace, which must have no way out. It holds one host, since the
// node's programs listen on fixed ports. The claim lasts until it is closed.
func ClaimNetwork() (io.Closer, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	if len(interfaces) != 1 {
		return nil, errors.New("the Wine host runs only in a network namespace that holds nothing but lo: put `unshare -rn` before the command")
	}
	// An abstract socket belongs to the network namespace.
	claim, err := net.Listen("unix", "@winch-wine")
	if err != nil {
		return nil, fmt.Errorf("this network namespace has a Wine host already: %w", err)
	}
	for _, change := range [][]string{{"link", "set", "lo", "up"}, {"address", "replace", Address.String() + "/32", "dev", "lo"}} {
		if output, err := exec.Command("ip", change...).CombinedOutput(); err != nil {
			claim.Close()
			return nil, fmt.Errorf("ip %v: %w: %s", change, err, output)
		}
	}
	return claim, nil
}
