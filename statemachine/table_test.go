package statemachine

import (
	"os"
	"strings"
	"testing"

	"github.com/looplab/fsm"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheTablesMovesAreLegal(t *testing.T) {
	legal := map[State]map[Event]State{
		Provisioning: {Reached: Configuring, Removed: Deleting},
		Configuring:  {RestartNeeded: Rebooting, Converged: Ready, HostKeyAccepted: Provisioning, Removed: Deleting},
		Rebooting:    {Restarted: Configuring, HostKeyAccepted: Provisioning, Removed: Deleting},
		Ready:        {WorkToDo: Configuring, HostKeyAccepted: Provisioning, Removed: Deleting},
	}
	for _, from := range append([]State{"", "ready"}, States...) {
		for _, move := range table {
			to, err := from.After(Event(move.Name))
			if want, ok := legal[from][Event(move.Name)]; ok {
				require.NoError(t, err)
				require.Equal(t, want, to)
			} else {
				require.Error(t, err, "%s from %q", move.Name, from)
			}
		}
	}
}

func TestReadmeShowsTheTable(t *testing.T) {
	diagram, err := fsm.VisualizeForMermaidWithGraphType(fsm.NewFSM(string(Provisioning), table, nil), fsm.StateDiagram)
	require.NoError(t, err)
	readme, err := os.ReadFile("../README.md")
	require.NoError(t, err)
	require.Contains(t, string(readme), "```mermaid\n"+strings.TrimSpace(diagram)+"\n```")
}
