//go:build !windows

package contract

import (
	"encoding/json"
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/test/simhost"
)

func TestSimulatedHost(t *testing.T) { run(t, simulatedHost) }

func simulatedHost(t *testing.T) host {
	const dir, executable, listening = `C:\contract`, `C:\contract.exe`, "127.0.0.1:6443"
	standIn := simhost.Executable{Name: "standin.exe"}
	machine, err := simhost.New(simhost.Config{
		APIServer: listening,
		Programs:  map[string]simhost.Program{standIn.Name: play},
		Knobs:     simhost.Knobs{ShutdownDelay: time.Hour, ProcessLinger: 50 * time.Millisecond},
	})
	require.NoError(t, err)
	t.Cleanup(machine.Close)
	require.NoError(t, machine.WriteFile(executable, standIn.Bytes()))
	process := machine.Spawn(executable)
	require.NoError(t, process.Mkdir(dir))
	return host{
		System: process, peer: machine.Spawn(executable), standIn: standIn.Bytes(), dir: dir + `\`,
		listening: listening, silent: "127.0.0.1:1",
		offerUpdate: func() { machine.OfferUpdate() },
		restart: func() agent.System {
			machine.Reboot()
			return machine.Spawn(executable)
		},
		makeNetwork: func(name string) agent.HNSNetwork {
			network, err := process.CreateHNSNetwork(name, netip.MustParsePrefix("10.132.0.0/24"), false)
			require.NoError(t, err)
			return network
		},
	}
}

// play is test/wine/standin for the simulated host, on which every process lingers.
func play(p *simhost.Process) error {
	switch p.Args[0] {
	case "fail":
		return errors.New("failed as told")
	case "wrap":
		return p.Exec(p.Args[1:])
	case "detach":
		if _, err := p.Detach([]string{p.Args[2] + ".exe"}); err != nil {
			return err
		}
	}
	line, err := json.Marshal(p.Args[2:])
	if err := errors.Join(err, p.AppendFile(p.Args[1], append(line, '\n'))); err != nil {
		return err
	}
	p.Started()
	<-p.Context().Done()
	return nil
}
