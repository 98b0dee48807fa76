package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	// aliveFile is made by the service as it starts, which proves more than the service manager's word.
	aliveFile    = stateDir + `\alive`
	aliveTimeout = 30 * time.Second
)

// agentPath differs by version, so that redefining the service is the whole swap, and undoing that the whole way back.
func agentPath(hash string) string {
	return fmt.Sprintf(`%s\%.16s\%s.exe`, agentDir, hash, ServiceName)
}

func agentConfig(hash string) ServiceConfig {
	return ServiceConfig{
		Name: ServiceName, Description: describe(ServiceName),
		Command: []string{agentPath(hash), ServiceCommand}, Automatic: true,
	}
}

func (c *command) agentCurrent() bool {
	hash := c.inbox.agent
	service, err := c.sys.Service(ServiceName)
	return err == nil && service.Running && c.state.Agent == hash &&
		sameConfig(service.ServiceConfig, agentConfig(hash)) && c.digest(agentPath(hash)) == hash
}

// installAgent makes the running agent the host's service, or leaves the previous one in that place.
func (c *command) installAgent(ctx context.Context) error {
	if c.agentCurrent() {
		return nil
	}
	hash, previous := c.inbox.agent, c.state.Agent
	if err := c.claimStateDir(); err != nil {
		return wrap("making "+stateDir, err)
	}
	if c.digest(agentPath(hash)) != hash {
		err := c.copyVerified(agentPath(hash), c.inbox.executable, hash)
		if errors.Is(err, errWrongHash) {
			return fmt.Errorf("%w: the agent is damaged", errBadDelivery)
		}
		if err != nil {
			return wrap("copying the agent", err)
		}
	}
	failure := c.runAgent(ctx, hash)
	switch {
	case failure == nil:
		c.log.Info("installed the agent", "sha256", hash)
		c.installed, c.trusted = true, true
		return c.update(func(s *state) { s.Agent = hash })
	case ctx.Err() != nil || errors.Is(failure, ErrDiskFull):
		return failure
	case previous == "":
		failure = errors.Join(failure, c.deleteService(ctx, ServiceName))
	case previous != hash:
		failure = errors.Join(failure, wrap("going back to the previous agent", c.runAgent(ctx, previous)))
	}
	return problem(hostspec.AgentFailed, "this version of the agent does not run as a service: read %s on the host (%w)", LogDir, failure)
}

// claimStateDir starts from nothing on a new host, where any user could have prepared these directories.
func (h *host) claimStateDir() error {
	if !h.installed {
		if err := ignoreAbsent(h.sys.Protect(rootDir)); err != nil {
			return err
		}
	}
	if !h.trusted {
		if err := h.removeTree(stateDir); err != nil {
			return err
		}
	}
	return h.mkdirAll(stateDir)
}

// runAgent redefines the service before it stops it, so that a power loss leaves one that starts at boot.
func (h *host) runAgent(ctx context.Context, hash string) error {
	if err := h.sys.PutService(agentConfig(hash)); err != nil {
		return err
	}
	// Windows may start the service between the first two steps, after a boot or a crash. That process has found
	// the old sign of life and will make no new one, so it is stopped too.
	stop := func() error { return h.sys.StopService(ctx, ServiceName) }
	if err := errors.Join(stop(), h.removeFile(aliveFile), stop()); err != nil {
		return err
	}
	if err := h.sys.StartService(ctx, ServiceName); err != nil {
		return err
	}
	poll(ctx, aliveTimeout, func() bool { return h.exists(aliveFile) || !h.sys.ServiceRuns(ServiceName) })
	if !h.exists(aliveFile) || !h.sys.ServiceRuns(ServiceName) {
		return errors.New("it started and gave no sign of life")
	}
	return nil
}
