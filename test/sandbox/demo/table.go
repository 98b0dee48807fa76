package demo

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/winch-operator/winch/test/sandbox"
)

const rowFormat = "%-7s %-11s %-13s %s\n"

// watchUntilReady shows the state table: redrawn in place on a terminal, and elsewhere as a line for each change.
func (d demo) watchUntilReady(ctx context.Context) error {
	file, isFile := d.out.(*os.File)
	redraw := isFile && term.IsTerminal(int(file.Fd()))
	began, drawn := time.Now(), 0
	shown, since := map[string]string{}, map[string]string{}

	fmt.Fprintf(d.out, rowFormat, "TIME", "MACHINE", "STATE", "REASON")
	return d.Await(ctx, "the Machines to be Ready", func(ctx context.Context) error {
		records, err := d.Records(ctx)
		if err != nil {
			return err
		}
		if redraw && drawn > 0 {
			fmt.Fprintf(d.out, "\x1b[%dA\x1b[J", drawn)
		}
		drawn = len(records)
		var behind []sandbox.Record
		for _, record := range records {
			name := record.GetName()
			changed := shown[name] != record.State+record.Reason
			if changed {
				shown[name], since[name] = record.State+record.Reason, fmt.Sprintf("%.1fs", time.Since(began).Seconds())
			}
			if changed || redraw {
				fmt.Fprintf(d.out, rowFormat, since[name], name, record.State, record.Reason)
			}
			if record.State != "Ready" {
				behind = append(behind, record)
			}
		}
		if len(records) != machines || len(behind) > 0 {
			return fmt.Errorf("%d exist, and these are behind: %v", len(records), behind)
		}
		return nil
	})
}
