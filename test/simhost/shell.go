package simhost

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
)

const maxCommandLength = 8191

var (
	// plainWord is text that cmd and PowerShell both pass on as it is.
	plainWord       = regexp.MustCompile(`^[A-Za-z0-9_.:=\\-]*[A-Za-z0-9_.:=-]$`)
	namesPowerShell = regexp.MustCompile(`(?i)\b(powershell|pwsh)\b`)
)

// parseCommand accepts only what means the same in both shells: an unquoted path with plain arguments.
func parseCommand(line, home string) ([]string, error) {
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' })
	if len(words) == 0 || len(line) > maxCommandLength {
		return nil, errors.New("the command is empty or too long")
	}
	for _, word := range words {
		if !plainWord.MatchString(word) {
			return nil, fmt.Errorf("a shell would interpret %q", word)
		}
	}
	if relative, found := strings.CutPrefix(words[0], `.\`); found {
		words[0] = home + `\` + relative
	}
	if _, err := segments(words[0]); err != nil || !strings.HasSuffix(fold(words[0]), ".exe") {
		return nil, fmt.Errorf(`%q is not the path of an .exe, absolute or starting with .\`, words[0])
	}
	return words, nil
}

// runCommand gives the exit status. A command outlives its connection.
func (h *Host) runCommand(during *boot, line string, channel ssh.Channel) uint32 {
	p, reply, err := h.startCommand(during, line)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// The host speaks German, so that nobody comes to rely on its words.
		_, _ = io.WriteString(channel.Stderr(), "Das System kann den angegebenen Pfad nicht finden.\r\n")
		return 1
	case err != nil:
		_, _ = fmt.Fprintf(channel.Stderr(), "%v\r\n", err)
		return 1
	case reply != "":
		babble(channel, reply)
		return 0
	}
	finished := make(chan error, 1)
	go func() {
		defer h.programs.Done()
		finished <- p.run(output{p, channel})
	}()
	select {
	case err = <-finished:
		p.Kill()
	case <-p.ctx.Done():
		return 1
	}
	if err != nil {
		_, _ = fmt.Fprintf(channel.Stderr(), "%v\r\n", err)
		return 1
	}
	return 0
}

func (h *Host) startCommand(during *boot, line string) (p *Process, reply Reply, err error) {
	h.mu.Lock()
	defer h.unlock()
	if h.boot != during {
		return nil, "", ErrKilled
	}
	h.totals.SSHCommands++
	if h.config.PowerShell || namesPowerShell.MatchString(line) {
		h.totals.PowerShellCommands++
	}
	command, err := parseCommand(line, h.Home())
	if err == nil && h.knobs.Reply != "" {
		return nil, h.knobs.Reply, nil
	}
	if err == nil {
		p, err = h.load(command)
	}
	if err != nil {
		h.record(Event{Kind: CommandRefused, Subject: line, Detail: err.Error()})
		return nil, "", err
	}
	if h.knobs.KillAgentAfterCalls > 0 {
		p.lastCall, h.knobs.KillAgentAfterCalls = h.knobs.KillAgentAfterCalls, 0
	}
	h.programs.Add(1)
	h.record(Event{Kind: CommandStarted, Subject: line})
	return p, "", nil
}

// output is a command's standard output, on which a killed process can say no more.
type output struct {
	process *Process
	channel io.Writer
}

func (o output) Write(data []byte) (int, error) {
	if err := o.process.call(func(*Host) error { return nil }); err != nil {
		return 0, err
	}
	return o.channel.Write(data)
}

func babble(to io.Writer, reply Reply) {
	if reply == GarbageReply {
		_, _ = io.WriteString(to, "\xff\xfe#< CLIXML\r\n\x1b[2J\x1b]0;title\x07{\"identity\":[\x00")
		return
	}
	// The reply is JSON for as long as anyone cares to read.
	_, err := io.WriteString(to, `{"live":["`)
	for filling := bytes.Repeat([]byte("a"), chunkSize); err == nil; {
		_, err = to.Write(filling)
	}
}
