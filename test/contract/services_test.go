package contract

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
)

// awkward are arguments that naive quoting would break.
var awkward = []string{`--cert-dir=c:\var\lib\kubelet\pki\`, `two words\`, `say "so"`, "", `a&b|c^d<e`, "100%", "é"}

var servicePromises = []promise{
	{name: "an absent service is ErrNotExist to every call", check: func(t *testing.T, h host) {
		assert.ErrorIs(t, second(h.Service("absent")), fs.ErrNotExist)
		assert.False(t, h.ServiceRuns("absent"))
		assert.ErrorIs(t, h.StartService(t.Context(), "absent"), fs.ErrNotExist)
		assert.ErrorIs(t, h.StopService(t.Context(), "absent"), fs.ErrNotExist)
		assert.ErrorIs(t, h.DeleteService("absent"), fs.ErrNotExist)
	}},
	{name: "a definition reads back as it was put, and each part can be taken away", check: func(t *testing.T, h host) {
		first, other := h.service(t, "first.exe", "fail"), h.service(t, "other.exe", "fail")
		bare := h.service(t, "with space.exe", "fail")
		full := agent.ServiceConfig{
			Name: bare.Name, Description: "Described é", Command: append([]string{bare.Command[0]}, awkward...),
			DependsOn:   []string{first.Name, other.Name},
			Environment: []string{"NO_PROXY=.example.com,10.0.0.0/16", "HTTP_PROXY=http://user:p%40ss@proxy.example.com"},
			Automatic:   true,
		}
		for _, config := range []agent.ServiceConfig{full, bare} {
			require.NoError(t, h.PutService(config))
			assert.Equal(t, agent.ServiceState{ServiceConfig: config}, h.state(t, config.Name))
		}
	}},
	{name: "a service without a command is refused", check: func(t *testing.T, h host) {
		assert.Error(t, h.PutService(agent.ServiceConfig{Name: "commandless"}))
		assert.ErrorIs(t, second(h.Service("commandless")), fs.ErrNotExist)
	}},
	{name: "a service gets its arguments unchanged", check: func(t *testing.T, h host) {
		h.start(t, h.service(t, "with space.exe", append([]string{"serve", h.dir + "log"}, awkward...)...))
		var received []string
		require.NoError(t, json.Unmarshal([]byte(h.read(t, h.dir+"log")), &received))
		assert.Equal(t, awkward, received)
	}},
	{name: "starting, redefining and stopping can be repeated", check: func(t *testing.T, h host) {
		config := h.service(t, "service.exe", "serve", h.dir+"log")
		for range 2 {
			h.start(t, config)
			config.Description += "changed"
			require.NoError(t, h.PutService(config))
			assert.True(t, h.state(t, strings.ToUpper(config.Name)).Running)
		}
		assert.Equal(t, "[]\n", h.read(t, h.dir+"log"), "it started once")
		for range 2 {
			require.NoError(t, h.StopService(t.Context(), config.Name))
			assert.False(t, h.state(t, config.Name).Running)
		}
		require.NoError(t, h.DeleteService(config.Name))
		assert.ErrorIs(t, second(h.Service(config.Name)), fs.ErrNotExist)
	}},
	{name: "services are found by the start of their description", check: func(t *testing.T, h host) {
		marked, other := h.service(t, "marked.exe", "fail"), h.service(t, "other.exe", "fail")
		marked.Description, other.Description = "Contract mark one", "Not Contract mark"
		require.NoError(t, h.PutService(marked))
		require.NoError(t, h.PutService(other))
		names, err := h.ServicesDescribed("Contract mark")
		require.NoError(t, err)
		assert.Equal(t, []string{marked.Name}, names)
	}},
	{name: "a service that cannot start is an error, and still exists", check: func(t *testing.T, h host) {
		failing, missing, garbled := h.service(t, "failing.exe", "fail"), h.service(t, "missing.exe"), h.service(t, "garbled.exe")
		require.NoError(t, h.Remove(missing.Command[0]))
		h.write(t, "garbled.exe", []byte("not a program"))
		for _, config := range []agent.ServiceConfig{failing, missing, garbled} {
			assert.Error(t, h.StartService(t.Context(), config.Name), config.Command[0])
			assert.False(t, h.state(t, config.Name).Running)
		}
	}},
	{name: "a running executable can be moved aside and nothing else", check: func(t *testing.T, h host) {
		config := h.service(t, "service.exe", "serve", h.dir+"log")
		h.start(t, config)
		path := config.Command[0]
		assert.True(t, h.inUse(t, path))
		assert.Error(t, h.Remove(path))
		assert.Error(t, h.Rename(h.write(t, "new.exe", nil), path))
		require.NoError(t, h.Rename(path, h.dir+"old.exe"))
		require.NoError(t, h.Rename(h.dir+"new.exe", path))
		require.NoError(t, h.StopService(t.Context(), config.Name))
		assert.False(t, h.inUse(t, h.dir+"old.exe"))
	}},
	{name: "a stop ends a wrapper and its program, even one that overstays", check: func(t *testing.T, h host) {
		program := h.write(t, "program.exe", h.standIn)
		config := h.service(t, "runner.exe", "wrap", program, "linger", h.dir+"log")
		h.start(t, config)
		require.True(t, h.inUse(t, program))

		require.NoError(t, h.StopService(t.Context(), config.Name))
		assert.False(t, h.inUse(t, program))
		assert.False(t, h.inUse(t, config.Command[0]))
	}},
	{name: "a stop spares another service that shares the wrapper", check: func(t *testing.T, h host) {
		runner := h.write(t, "runner.exe", h.standIn)
		stopped := h.define(t, runner, "wrap", h.write(t, "stopped.exe", h.standIn), "serve", h.dir+"log")
		spared := h.define(t, runner, "wrap", h.write(t, "spared.exe", h.standIn), "serve", h.dir+"log")
		h.start(t, stopped)
		h.start(t, spared)
		require.NoError(t, h.StopService(t.Context(), stopped.Name))
		assert.True(t, h.inUse(t, runner))
		assert.True(t, h.state(t, spared.Name).Running)
	}},
	{name: "a helper outlives its service until it is ended by its whole path", check: func(t *testing.T, h host) {
		helper := h.write(t, "helper.exe", h.standIn)
		config := h.service(t, "service.exe", "detach", h.dir+"log", strings.TrimSuffix(helper, ".exe"))
		h.start(t, config)
		require.NoError(t, h.StopService(t.Context(), config.Name))
		require.NoError(t, h.EndProcesses(t.Context(), h.dir+`elsewhere\helper.exe`))
		require.True(t, h.inUse(t, helper))

		require.NoError(t, h.EndProcesses(t.Context(), strings.ToUpper(helper)))
		assert.False(t, h.inUse(t, helper))
	}},
	{name: "a service does not stop under a running dependent", needs: dependencies, check: func(t *testing.T, h host) {
		base, dependent := h.service(t, "base.exe", "serve", h.dir+"log"), h.service(t, "dependent.exe", "serve", h.dir+"log")
		dependent.DependsOn = []string{base.Name}
		require.NoError(t, h.PutService(dependent))
		h.start(t, dependent)
		assert.Error(t, h.StopService(t.Context(), base.Name))
		assert.True(t, h.state(t, base.Name).Running)
	}},
}

// service defines a stand-in with an executable of its own.
func (h host) service(t *testing.T, executable string, arguments ...string) agent.ServiceConfig {
	return h.define(t, append([]string{h.write(t, executable, h.standIn)}, arguments...)...)
}

func (h host) define(t *testing.T, command ...string) agent.ServiceConfig {
	config := agent.ServiceConfig{Name: "contract-" + rand.Text(), Command: command}
	require.NoError(t, h.PutService(config))
	t.Cleanup(func() {
		if second(h.Service(config.Name)) == nil {
			assert.NoError(t, h.StopService(context.Background(), config.Name))
			assert.NoError(t, h.DeleteService(config.Name))
		}
	})
	return config
}

func (h host) start(t *testing.T, config agent.ServiceConfig) {
	t.Helper()
	require.NoError(t, h.StartService(t.Context(), config.Name))
}

// state makes no difference between an empty list and none.
func (h host) state(t *testing.T, name string) agent.ServiceState {
	t.Helper()
	state, err := h.Service(name)
	require.NoError(t, err)
	state.DependsOn = append([]string(nil), state.DependsOn...)
	state.Environment = append([]string(nil), state.Environment...)
	return state
}

// inUse tries to overwrite an executable.
func (h host) inUse(t *testing.T, executable string) bool {
	file, err := h.Create(executable)
	if err == nil {
		require.NoError(t, file.Close())
	}
	return err != nil
}
