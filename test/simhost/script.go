package simhost

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ScriptRan has the script's text as its subject.
const ScriptRan EventKind = "ScriptRan"

var scriptWord = regexp.MustCompile(`'[^']*'|"[^"]*"|[^\s'"]+`)

// RunScript implements agent.Machine, for these statements: exit, throw, Start-Sleep, Set-Content, Add-Content,
// Rename-Computer, Add-Computer and Restart-Computer. It passes over any other.
func (p *Process) RunScript(ctx context.Context, path string) (exitCode uint32, err error) {
	var script string
	if err := p.call(func(h *Host) error {
		data, err := h.readFile(path)
		if err != nil || !strings.HasSuffix(strings.ToLower(path), ".ps1") {
			// What Windows PowerShell answers when -File names no script.
			exitCode = 0xfffd0000
			return nil //nolint:nilerr // The call succeeds, and the script fails.
		}
		script = decodeScript(data)
		h.scriptsRun = append(h.scriptsRun, script)
		h.record(Event{Kind: ScriptRan, Subject: script})
		return nil
	}); err != nil {
		return 0, err
	}
	for _, statement := range strings.FieldsFunc(script, func(r rune) bool { return r == '\n' || r == ';' }) {
		command, arguments := parseStatement(statement)
		number, _ := strconv.ParseFloat(arguments[0], 64)
		switch command {
		case "exit":
			return uint32(int64(number)), nil
		case "throw":
			return 1, nil
		case "start-sleep":
			err = p.awaitAtMost(ctx, time.Duration(number*float64(time.Second)), func() bool { return false })
		case "set-content", "add-content":
			// A path that does not exist is an error that ends no script.
			_ = p.store(arguments[0], []byte(arguments[1]+"\r\n"), command == "set-content")
		case "rename-computer":
			err = p.SetComputerName(arguments[0])
		case "add-computer":
			err = p.set("domain", func(h *Host) { h.nextDomain = arguments[0] })
		case "restart-computer":
			if err = p.Reboot(); err == nil {
				err = p.await(ctx, func() bool { return false })
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return exitCode, nil
}

// decodeScript reads a file with no byte order mark in the code page, as Windows PowerShell does.
func decodeScript(data []byte) string {
	if text, marked := strings.CutPrefix(string(data), "\ufeff"); marked {
		return text
	}
	letters := make([]rune, len(data))
	for i, b := range data {
		letters[i] = rune(b)
	}
	return string(letters)
}

// parseStatement drops the names of parameters, and gives at least two arguments.
func parseStatement(statement string) (command string, arguments []string) {
	words := slices.DeleteFunc(scriptWord.FindAllString(statement, -1), func(word string) bool {
		_, notNumber := strconv.Atoi(word)
		return word[0] == '-' && notNumber != nil
	})
	for i := range words {
		words[i] = strings.Trim(words[i], `'"`)
	}
	words = append(words, "", "", "")
	return strings.ToLower(words[0]), words[1:]
}
