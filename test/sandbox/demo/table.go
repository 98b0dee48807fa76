package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
)

const (
	rowFormat = "%-7s %-11s %-13s %s\n"
	patience  = 2 * time.Minute
)

type row struct{ since, state, reason string }

// watchMachines starts before the MachineSet is applied, so that the table misses no state.
func (d demo) watchMachines(ctx context.Context) (watch.Interface, error) {
	return d.Client.Watch(ctx, &machinev1beta1.MachineList{}, client.MatchingLabels{"machine.openshift.io/os-id": "Windows"})
}

// showUntilReady shows the state table: redrawn in place on a terminal, and elsewhere as a line for each change.
func (d demo) showUntilReady(changes watch.Interface, began time.Time) error {
	file, isFile := d.out.(*os.File)
	redraw := isFile && term.IsTerminal(int(file.Fd()))
	defer time.AfterFunc(patience, changes.Stop).Stop()
	rows := map[string]row{}

	fmt.Fprintf(d.out, rowFormat, "TIME", "MACHINE", "STATE", "REASON")
	for change := range changes.ResultChan() {
		machine, ok := change.Object.(*machinev1beta1.Machine)
		if !ok {
			continue
		}
		now := row{rows[machine.Name].since, machine.Annotations[sandbox.Prefix+"state"], machine.Annotations[sandbox.Prefix+"state-reason"]}
		if now == rows[machine.Name] {
			continue
		}
		if redraw && len(rows) > 0 {
			fmt.Fprintf(d.out, "\x1b[%dA\x1b[J", len(rows))
		}
		now.since = fmt.Sprintf("%.1fs", time.Since(began).Seconds())
		rows[machine.Name] = now
		ready := 0
		for _, name := range slices.Sorted(maps.Keys(rows)) {
			if redraw || name == machine.Name {
				fmt.Fprintf(d.out, rowFormat, rows[name].since, name, rows[name].state, rows[name].reason)
			}
			if rows[name].state == "Ready" {
				ready++
			}
		}
		if ready == machines {
			return nil
		}
	}
	return errors.New("the Machines did not all become Ready")
}
