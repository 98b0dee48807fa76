//go:build windows

package main

import (
	"encoding/json"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/Microsoft/hcsshim"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
)

const (
	// managementIP is the Wine host's address.
	managementIP = "192.0.2.7"
	// The pipe has an instance for each program that may call at once.
	pipeInstances, pipeBytes = 8, 1 << 16
	endpointAttached         = 2
)

var errNotFound = errors.New("Element not found.") //nolint:staticcheck // These are Windows' words.

// hns answers version 1 of the API, as vmcompute.dll passes it on. A restart loses all that it holds.
type hns struct {
	mu        sync.Mutex
	networks  map[string]*hcsshim.HNSNetwork
	endpoints map[string]*hcsshim.HNSEndpoint
}

func serveHNS() error {
	h := &hns{networks: map[string]*hcsshim.HNSNetwork{}, endpoints: map[string]*hcsshim.HNSEndpoint{}}
	for range pipeInstances {
		pipe, err := windows.CreateNamedPipe(windows.StringToUTF16Ptr(`\\.\pipe\hns`), windows.PIPE_ACCESS_DUPLEX,
			windows.PIPE_TYPE_MESSAGE|windows.PIPE_READMODE_MESSAGE, pipeInstances, pipeBytes, pipeBytes, 0, nil)
		if err != nil {
			return err
		}
		go h.serve(pipe)
	}
	return svc.Run("", background(nil))
}

// serve takes one message from each client. A failed call means that the client has gone, which is its affair.
func (h *hns) serve(pipe windows.Handle) {
	for message := make([]uint16, pipeBytes/2); ; {
		_ = windows.ConnectNamedPipe(pipe, nil)
		if size, err := windows.Read(pipe, asBytes(message)); err == nil {
			_, _ = windows.Write(pipe, asBytes(windows.StringToUTF16(h.reply(windows.UTF16ToString(message[:size/2])))))
			_ = windows.FlushFileBuffers(pipe)
		}
		_ = windows.DisconnectNamedPipe(pipe)
	}
}

func asBytes(text []uint16) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&text[0])), 2*len(text))
}

func (h *hns) reply(message string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	parts := strings.SplitN(message, " ", 3)
	var reply struct {
		Success bool
		Error   string
		Output  any
	}
	output, err := h.call(parts[0], parts[1], []byte(parts[2]))
	if reply.Success, reply.Output = err == nil, output; err != nil {
		reply.Error = err.Error()
	}
	text, _ := json.Marshal(reply) // All of it came from JSON.
	return string(text)
}

func (h *hns) call(method, path string, request []byte) (any, error) {
	segments := strings.Split(path, "/")
	var id string
	if len(segments) > 2 && segments[1] != "globals" && segments[2] != "" {
		id, segments[2] = strings.ToUpper(segments[2]), "ID"
	}
	network, endpoint := h.networks[id], h.endpoints[id]
	if id != "" && network == nil && endpoint == nil {
		return nil, errNotFound
	}
	switch method + " " + strings.Join(segments, "/") {
	case "GET /globals/version":
		return hcsshim.HNSVersion{Major: 13, Minor: 3}, nil
	case "GET /policylists/":
		return []hcsshim.PolicyList{}, nil
	case "GET /networks/":
		return slices.Collect(maps.Values(h.networks)), nil
	case "POST /networks/":
		return h.addNetwork(request)
	case "GET /networks/ID":
		return network, nil
	case "DELETE /networks/ID":
		delete(h.networks, id)
		maps.DeleteFunc(h.endpoints, func(_ string, e *hcsshim.HNSEndpoint) bool { return strings.EqualFold(e.VirtualNetwork, id) })
		return nil, nil
	case "GET /endpoints/":
		return slices.Collect(maps.Values(h.endpoints)), nil
	case "POST /endpoints/":
		return h.addEndpoint(request)
	case "GET /endpoints/ID":
		return endpoint, nil
	case "DELETE /endpoints/ID":
		delete(h.endpoints, id)
		return nil, nil
	case "POST /endpoints/ID/attach":
		return nil, attach(endpoint, request)
	}
	return nil, errors.New("the stand-in for HNS does not know " + method + " " + path)
}

func (h *hns) addNetwork(request []byte) (*hcsshim.HNSNetwork, error) {
	network := &hcsshim.HNSNetwork{Id: newID(), ManagementIP: managementIP}
	if err := json.Unmarshal(request, network); err != nil {
		return nil, err
	}
	h.networks[network.Id] = network
	return network, nil
}

// addEndpoint gives out addresses from the one after the gateway's. HNS writes the network's ID in lower case here.
func (h *hns) addEndpoint(request []byte) (*hcsshim.HNSEndpoint, error) {
	endpoint := &hcsshim.HNSEndpoint{Id: newID()}
	if err := json.Unmarshal(request, endpoint); err != nil {
		return nil, err
	}
	network := h.networks[strings.ToUpper(endpoint.VirtualNetwork)]
	if network == nil {
		return nil, errNotFound
	}
	subnet, err := netip.ParsePrefix(network.Subnets[0].AddressPrefix)
	address := subnet.Addr()
	for range 2 + len(h.endpoints) {
		address = address.Next()
	}
	endpoint.IPAddress, endpoint.VirtualNetwork = address.AsSlice(), strings.ToLower(network.Id)
	h.endpoints[endpoint.Id] = endpoint
	return endpoint, err
}

func attach(endpoint *hcsshim.HNSEndpoint, request []byte) error {
	var to hcsshim.EndpointAttachDetachRequest
	if err := json.Unmarshal(request, &to); err != nil {
		return err
	}
	if to.SystemType != "Host" || to.CompartmentID != 1 || endpoint.State == endpointAttached {
		return errors.New("an endpoint is attached once, to the host's compartment")
	}
	endpoint.State = endpointAttached
	return nil
}

func newID() string {
	id, _ := windows.GenerateGUID()
	return strings.Trim(id.String(), "{}")
}
