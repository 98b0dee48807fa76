package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	// hostsAtOnce bounds the memory of the plugin, which holds one file of each, and that of the operator.
	hostsAtOnce = 16
	// hostTime ends an answer that trickles.
	hostTime = 10 * time.Minute
	// mostFileBytes leaves room for what redaction and escapes add to a log.
	mostFileBytes = 2 * hostspec.MaxLogBytes
)

// gatherHosts fails only if the bundle cannot be written.
func (g *gathering) gatherHosts(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(hostsAtOnce)
	taken := map[string]bool{}
	for _, host := range g.hosts {
		files := &hostFiles{gathering: g, dir: "hosts/" + folderName(host, taken) + "/", seen: map[string]bool{}}
		group.Go(func() error {
			limited, cancel := context.WithTimeout(ctx, hostTime)
			defer cancel()
			failure := g.c.ask(limited, host, g.query, files.take)
			if err := cmp.Or(files.flush(), ctx.Err()); err != nil {
				return err
			}
			g.showProgress(host, files.written, failure)
			return nil
		})
	}
	return group.Wait()
}

func (g *gathering) showProgress(host inventory.Host, files int, failure error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	outcome := words.Count(files, "file")
	if failure != nil {
		line := fmt.Sprintf("%s: %s", host.Name, strings.ReplaceAll(failure.Error(), "\n", ": "))
		if outcome = "not reached"; files > 0 {
			line += fmt.Sprintf(" (after %s)", words.Count(files, "file"))
		}
		g.unreached = append(g.unreached, line)
	}
	g.done++
	say(g.ErrOut, "[%d/%d] %s: %s", g.done, len(g.hosts), host.Name, outcome)
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

// folderName is the host's name, unless that is no plain one or another host has it too, in any letter case.
func folderName(host inventory.Host, taken map[string]bool) string {
	name := host.Name
	if !plainName.MatchString(name) || taken[strings.ToLower(name)] {
		key, _ := record.KeyOf(host.Object)
		name = strings.ReplaceAll(key.String(), "/", "+")
	}
	taken[strings.ToLower(name)] = true
	return name
}

// hostFiles puts one host's answer into the bundle. A tar entry starts with its size, so each file is held until it is whole.
type hostFiles struct {
	*gathering
	dir     string
	seen    map[string]bool
	written int

	// name is that of the file that is coming in, and gap the last word on what it lacks.
	name, gap string
	content   []byte
}

func (f *hostFiles) take(frame hostspec.Frame) error {
	if frame.File != f.name {
		if f.seen[frame.File] {
			return errors.New("the host sent a file twice")
		}
		if err := f.flush(); err != nil {
			return err
		}
		f.name, f.seen[frame.File] = frame.File, true
	}
	if f.gap = cmp.Or(frame.Error, frame.Note, f.gap); len(f.content) < mostFileBytes {
		f.content = appendPrintable(f.content, "", frame.Text)
	} else {
		f.gap = fmt.Sprintf("its end is left out: a file may have %d MiB", mostFileBytes>>20)
	}
	return nil
}

// flush writes no empty file in place of one that could not be had.
func (f *hostFiles) flush() (err error) {
	if f.gap != "" {
		f.noteGap(f.dir+f.name, f.gap)
	}
	if f.name != "" && (len(f.content) > 0 || f.gap == "") {
		err = f.bundle.add(f.dir+f.name, f.content)
		f.written++
	}
	f.name, f.gap, f.content = "", "", f.content[:0]
	return err
}
