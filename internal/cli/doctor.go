package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/cli/doctor"
	"github.com/winch-operator/winch/internal/cli/words"
)

var levelColours = map[doctor.Level]colour{doctor.OK: green, doctor.Warn: yellow, doctor.Fail: red}

func (a *app) doctorCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check everything that Winch needs, and say how to fix what is wrong",
		Long: "Check everything that Winch needs, and say how to fix what is wrong. It changes nothing, works before Winch is\n" +
			"installed, and exits with 1 if a check fails.",
		Args: cobra.NoArgs,
		RunE: a.connected(func(ctx context.Context, c *connection, _ []string) error {
			server, err := c.server.ServerVersionWithContext(ctx)
			if err != nil {
				return err
			}
			results := doctor.Run(ctx, c, c.namespace, server.GitVersion, c.clock.now)
			if output.structured() {
				err = output.encode(a.Out, results)
			} else {
				printResults(a.Out, results)
			}
			if failures := slices.DeleteFunc(results, func(r doctor.Result) bool { return r.Level != doctor.Fail }); len(failures) > 0 {
				return errors.New(words.Count(len(failures), "failure"))
			}
			return err
		}),
	}
	output.bind(command)
	return command
}

func printResults(out io.Writer, results []doctor.Result) {
	for _, r := range results {
		fmt.Fprintf(out, "%s  %-13s  %s\n", levelColours[r.Level].on(out, fmt.Sprintf("%-4s", r.Level)), r.Check, printable(r.Message))
		if r.Fix != "" {
			say(out, "%21sFix: %s", "", r.Fix)
		}
	}
}
