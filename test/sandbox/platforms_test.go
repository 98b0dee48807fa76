package sandbox_test

import (
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
)

func TestEachPlatformCarriesUpstreamsNodesAndNewOnes(t *testing.T) {
	for _, platform := range openshift.Platforms {
		t.Run(string(platform), func(t *testing.T) {
			t.Parallel()
			machines := 1
			if platform == configv1.NonePlatformType {
				machines = 0
			}
			s := sandbox.New(t, sandbox.Options{Platform: platform, BYOH: 1, Upstream: true, UpstreamMachines: machines})
			ctx := t.Context()
			nodes, err := s.WindowsNodes(ctx)
			require.NoError(t, err)
			require.Len(t, nodes, machines+1)
			for _, node := range nodes {
				assert.Equal(t, openshift.UpstreamVersion, node.Annotations[sandbox.Prefix+"version"])
			}

			require.NoError(t, s.UninstallUpstream(ctx))
			require.NoError(t, s.AwaitReady(ctx, machines+1))
			if machines > 0 {
				output, err := s.Kubectl(ctx, s.WindowsMachineSet("win", 1), "apply", "--warnings-as-errors", "-f", "-")
				require.NoError(t, err, output)
			}
			added, err := s.AddHost(nil)
			require.NoError(t, err)
			require.NoError(t, s.List(ctx, s.BYOH[0], added))
			require.NoError(t, s.AwaitReady(ctx, 2*(machines+1)))
		})
	}
}
