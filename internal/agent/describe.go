package agent

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/redact"
)

// networkDescription is the pod network as Windows has it, and as the agent last built on it.
type networkDescription struct {
	// HNS lacks a network that the Host Networking Service does not have.
	HNS   map[string]HNSNetwork `json:"hns"`
	Built builtNetwork          `json:"built"`
}

// sendDescriptions leaves the state without its secrets, so the redactor must have learnt them first.
func (r *reader) sendDescriptions() {
	network, err := r.describeNetwork()
	sendJSON(r, hostspec.NetworkFile, network, errors.Join(r.stateErr, err))
	services, err := r.describeServices()
	sendJSON(r, hostspec.ServicesFile, services, err)
	sendJSON(r, hostspec.FactsFile, r.facts, nil)
	sendJSON(r, hostspec.SpecFile, hostspec.Spec{Core: r.state.Core, Live: r.state.Live}, r.stateErr)
}

func (r *reader) describeNetwork() (networkDescription, error) {
	description := networkDescription{HNS: map[string]HNSNetwork{}, Built: r.state.Network}
	if wanted := orEmpty(r.state.Core).PodNetwork; wanted != nil {
		for _, name := range []string{wanted.Base, wanted.Name} {
			if network, err := r.sys.HNSNetwork(name); err == nil {
				description.HNS[name] = network
			} else if ignoreAbsent(err) != nil {
				return description, err
			}
		}
	}
	return description, nil
}

func (r *reader) describeServices() ([]ServiceState, error) {
	services := []ServiceState{}
	for _, name := range append([]string{ServiceName}, r.nodeServices...) {
		if service, found, err := r.lookup(name); err != nil {
			return nil, err
		} else if found {
			services = append(services, service)
		}
	}
	return services, nil
}

func sendJSON[T any](r *reader, file string, value T, err error) {
	var text []byte
	if redact.Strip(&value); err == nil {
		text, err = json.MarshalIndent(value, "", "  ")
	}
	if err != nil {
		r.sendError(file, err)
		return
	}
	r.sendLines(file, strings.Split(string(text), "\n"))
}
