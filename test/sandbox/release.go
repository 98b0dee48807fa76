package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/winch-operator/winch/test/simhost"
)

const (
	releaseDir = internalsDir + "/release"
	agentFile  = "winch-agent.exe"

	// PreviousVersion is the last release's, and names the directory of bin/ into which `make build-real` builds it.
	PreviousVersion = "0.1.0"
)

// Release is what the operator's pod holds: its own image and the payload's.
type Release struct {
	// Version is empty for the build in bin/, which reports its own.
	Version                               string
	KubeletVersion                        string
	BrokenAgent, BrokenKubelet, BrokenCNI bool
	// Variants names the payload files that differ from the first release's.
	Variants map[string]string
}

func (r Release) previous() bool { return r.Version == PreviousVersion }

// released is the path of one of the current release's files in bin/.
func (s *Sandbox) released(name string) string {
	if s.Release().previous() {
		return s.bin(PreviousVersion + "/" + name)
	}
	return s.bin(name)
}

// Upgrade is how a new release differs from the current one, besides its version and the bytes of its agent.
type Upgrade struct {
	// Change names payload files, such as kubelet.exe, that get new bytes.
	Change []string
	// KubeletVersion is such as v1.33.5.
	KubeletVersion string
	// A broken program is well formed, but its service exits as it starts. The next upgrade mends it.
	BrokenAgent, BrokenKubelet bool
	// BrokenCNI ships a plugin that fails every new pod, while the Node stays Ready.
	BrokenCNI bool
}

// Release is the current one.
func (s *Sandbox) Release() Release {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.releases[len(s.releases)-1]
}

// Upgrade restarts every replica as a new version.
func (s *Sandbox) Upgrade(ctx context.Context, upgrade Upgrade) error {
	s.rollout.Lock()
	defer s.rollout.Unlock()
	if s.options.Wine && (upgrade.KubeletVersion != "" || upgrade.BrokenAgent) {
		return errors.New("the Wine host runs the real programs, of which there is no other version and no broken agent")
	}
	current := s.Release()
	next := Release{
		Version:        fmt.Sprintf("0.%d.0-sandbox", s.upgrades+2),
		KubeletVersion: cmp.Or(strings.TrimSpace(upgrade.KubeletVersion), current.KubeletVersion),
		BrokenAgent:    upgrade.BrokenAgent, BrokenKubelet: upgrade.BrokenKubelet, BrokenCNI: upgrade.BrokenCNI,
		Variants: maps.Clone(current.Variants),
	}
	parsed, err := version.ParseSemantic(next.KubeletVersion)
	if err != nil {
		return fmt.Errorf("the kubelet version %q is not one such as %s", next.KubeletVersion, s.Version)
	}
	next.KubeletVersion = "v" + parsed.String()
	for _, name := range upgrade.Change {
		clean := path.Base(strings.ToLower(strings.TrimSpace(name)))
		if !slices.ContainsFunc(payloadFiles, func(file string) bool { return path.Base(file) == clean }) {
			return fmt.Errorf("%q is not among the payload's files: %s", name, strings.Join(payloadFiles, ", "))
		}
		next.Variants[clean] = next.Version
	}
	s.upgrades++
	return s.deploy(ctx, append(s.releases, next))
}

// Rollback restarts every replica as the release before the last upgrade.
func (s *Sandbox) Rollback(ctx context.Context) error {
	s.rollout.Lock()
	defer s.rollout.Unlock()
	if len(s.releases) == 1 {
		return errors.New("there is no upgrade to go back on")
	}
	return s.deploy(ctx, s.releases[:len(s.releases)-1])
}

func (s *Sandbox) startOperator(ctx context.Context) (err error) {
	if s.Operator, err = s.newReplica(); err != nil {
		return err
	}
	return s.deploy(ctx, []Release{{Version: s.Release().Version, KubeletVersion: s.Version, Variants: map[string]string{}}})
}

// deploy runs the last release of a history.
func (s *Sandbox) deploy(ctx context.Context, history []Release) error {
	for _, replica := range s.Replicas() {
		replica.Stop()
	}
	before := s.Release()
	s.mu.Lock()
	s.releases = history
	s.mu.Unlock()
	if s.Release().previous() != before.previous() {
		if err := s.Install(ctx); err != nil {
			return err
		}
	}
	if err := s.writeRelease(s.Release()); err != nil {
		return err
	}
	for _, replica := range s.Replicas() {
		if err := replica.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) writeRelease(release Release) (err error) {
	if err := s.writePayload(s.PayloadDir(), release); err != nil {
		return err
	}
	agent := s.agent
	switch {
	case release.BrokenAgent:
		agent = simhost.BrokenAgent(agent)
	case release.previous() && s.options.Wine:
		agent, err = os.ReadFile(s.released(agentFile))
	case release.Version != "":
		agent = simhost.AgentVariant(agent, release.Version)
	}
	return errors.Join(err, os.WriteFile(s.agentPath(), agent, 0o600))
}

// PayloadDir is where the operator finds the current payload.
func (s *Sandbox) PayloadDir() string { return s.Path(releaseDir + "/payload") }

func (s *Sandbox) agentPath() string { return s.Path(releaseDir + "/" + agentFile) }
