package render

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyOldExportersAreAskedForTheCSCollector(t *testing.T) {
	for minor, wanted := range map[uint]bool{30: true, 31: true, 32: false, 35: false} {
		b := builder{minor: minor}
		b.addExporter()
		command := b.core.Services[0].Command
		enabled := strings.Split(command[slices.Index(command, "--collectors.enabled")+1], ",")
		require.Equal(t, wanted, slices.Contains(enabled, "cs"), "Kubernetes 1.%d", minor)
	}
}
