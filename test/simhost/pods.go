package simhost

import (
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"slices"
)

// sandbox is a pod's place on a network. It outlives the kubelet and containerd, but not the boot.
type sandbox struct {
	pod     string
	network *network
	address netip.Addr
}

// StartPod gives a pod, named as namespace/name, the lowest free address of a network.
func (p *Process) StartPod(uid, pod, networkName string) (address netip.Addr, err error) {
	err = p.onNetwork(networkName, func(h *Host, n *network) error {
		if n.deleted {
			return fmt.Errorf("network %s: %w", networkName, fs.ErrNotExist)
		}
		taken := slices.Collect(maps.Values(n.endpoints))
		for _, other := range h.boot.sandboxes {
			if other.network == n {
				taken = append(taken, other.address)
			}
		}
		// The first two addresses are the gateway's and kube-proxy's.
		for address = n.Subnet.Addr().Next().Next().Next(); slices.Contains(taken, address); {
			address = address.Next()
		}
		if !n.Subnet.Contains(address) {
			return fmt.Errorf("no IP addresses available in range set: %s", n.Subnet)
		}
		h.boot.sandboxes[uid] = sandbox{pod, n, address}
		h.record(Event{Kind: PodStarted, Subject: pod, Detail: address.String()})
		return nil
	})
	return address, err
}

// KeepPods ends the pods that are not wanted, and gives the addresses of the rest by their UID.
func (p *Process) KeepPods(wanted func(uid string) bool) (addresses map[string]netip.Addr, err error) {
	addresses = map[string]netip.Addr{}
	return addresses, p.call(func(h *Host) error {
		for uid, s := range h.boot.sandboxes {
			if wanted(uid) {
				addresses[uid] = s.address
				continue
			}
			delete(h.boot.sandboxes, uid)
			h.record(Event{Kind: PodEnded, Subject: s.pod})
		}
		return nil
	})
}

// FailPod counts a pod that did not start.
func (p *Process) FailPod(pod, cause string) {
	_ = p.call(func(h *Host) error {
		h.totals.FailedPods++
		h.record(Event{Kind: PodFailed, Subject: pod, Detail: cause})
		return nil
	})
}

func (h *Host) disconnectPods(from *network) {
	for _, s := range h.boot.sandboxes {
		if s.network == from {
			h.record(Event{Kind: PodLostNetwork, Subject: s.pod})
		}
	}
}
