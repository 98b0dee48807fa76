package agent_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

// listener takes the frames of one query. The reader is held up for as long as nobody asks for the next.
type listener struct {
	r      *rig
	frames *bufio.Scanner
	ended  chan error
	pipe   *io.PipeReader
}

func (r *rig) listen(query hostspec.Query) *listener {
	ctx, cancel := context.WithCancel(r.ctx)
	from, to := io.Pipe()
	l := &listener{r: r, frames: bufio.NewScanner(from), ended: make(chan error, 1), pipe: from}
	l.frames.Buffer(nil, hostspec.MaxFrameBytes)
	r.t.Cleanup(func() { cancel(); from.Close() })
	go func() {
		l.ended <- agent.Main(ctx, r.administrator(), append([]string{"read"}, query.Words()...), to)
		to.Close()
	}()
	return l
}

func (l *listener) next() (frame hostspec.Frame) {
	l.r.t.Helper()
	require.True(l.r.t, l.frames.Scan(), l.frames.Err())
	require.NoError(l.r.t, json.Unmarshal(l.frames.Bytes(), &frame))
	return frame
}

// expect takes frames until it has as much text as is wanted.
func (l *listener) expect(want string) {
	l.r.t.Helper()
	var got string
	for len(got) < len(want) {
		got += string(l.next().Text)
	}
	require.Equal(l.r.t, want, got)
}

// ask gives each file's text, and its notes and errors.
func (r *rig) ask(query hostspec.Query) (texts, remarks map[string]string) {
	r.t.Helper()
	files, remarks := map[string][]byte{}, map[string]string{}
	l := r.listen(query)
	for frame := l.next(); !frame.End; frame = l.next() {
		files[frame.File] = append(files[frame.File], frame.Text...)
		remarks[frame.File] += frame.Note + frame.Error
	}
	texts = map[string]string{}
	for name, text := range files {
		texts[name] = string(text)
	}
	return texts, remarks
}

func (r *rig) log(name string, tail int, since time.Duration) (text, remark string) {
	r.t.Helper()
	texts, remarks := r.ask(hostspec.Query{Subject: name, Tail: tail, Since: since})
	return texts[name+".log"], remarks[name+".log"]
}

func TestALogIsReadAcrossItsOlderCopiesAndNothingElseIs(t *testing.T) {
	r := newRig(t)
	_, remark := r.log("kubelet", hostspec.AllLines, 0)
	assert.Contains(t, remark, "nothing is logged yet")

	r.write(kubeletLog+".1", "one\r\n")
	r.write(`C:\var\log\kubelet\kubelet-20260301-020000.log`, "two\nthree\n")
	r.write(`C:\var\log\kubelet\kubelet-notes.log`, "not a log\n")
	r.write(`C:\var\log\kubelet\kubeconfig`, "not a log\n")
	r.write(kubeletLog, "four\r\n\r\nunfinished")
	changes := r.watch()
	for tail, want := range map[int]string{
		hostspec.AllLines: "one\ntwo\nthree\nfour\n\nunfinished\n", 0: "", 1: "unfinished\n", 4: "three\nfour\n\nunfinished\n",
	} {
		text, remark := r.log("kubelet", tail, 0)
		assert.Equal(t, want, text, tail)
		assert.Empty(t, remark)
	}
	assert.Empty(t, changes())
}

func TestSinceGoesByEachProgramsOwnTimesAndByTheHostsClock(t *testing.T) {
	r := newRig(t)
	for _, layout := range []string{
		"I0102 15:04:05.000000    4100 kubelet.go:1] x", `time="2006-01-02T15:04:05.000000000-07:00" level=info`,
		`{"time":"2006-01-02T15:04:05.999Z07:00"}`, "ts=2006-01-02T15:04:05.000Z07:00 caller=x", "time=2006-01-02T15:04:05.000Z07:00 level=x",
	} {
		// An hour after New Year, a klog line of two hours ago belongs to the year before.
		now := time.Date(2031, 1, 1, 1, 0, 0, 0, time.Local)
		r.Tune(func(k *simhost.Knobs) { k.ClockOffset = time.Until(now) })
		line := func(ago time.Duration) string { return now.Add(-ago).Format(layout) + "\n\tits stack\n" }
		r.write(kubeletLog+".1", line(4*time.Hour)+line(2*time.Hour))
		r.write(kubeletLog, line(time.Minute))
		for since, want := range map[time.Duration]string{time.Second: "", time.Hour: line(time.Minute), 3 * time.Hour: line(2*time.Hour) + line(time.Minute)} {
			text, _ := r.log("kubelet", hostspec.AllLines, since)
			assert.Equal(t, want, text, "%s since %s", layout, since)
		}
	}
}

func TestTheAgentsTwoLogsAreReadAsOne(t *testing.T) {
	r := newRig(t)
	at := func(second int) string { return fmt.Sprintf(`{"time":"2026-03-01T02:00:0%dZ"}`+"\n", second) }
	r.write(`C:\var\log\winch-agent\commands.log`, at(1)+at(3))
	r.write(`C:\var\log\winch-agent\winch-agent.log`, at(2)+at(4))
	text, _ := r.log("winch-agent", 3, 0)
	assert.Equal(t, at(2)+at(3)+at(4), text)
}

func TestALogIsBoundedAndSaysWhenItIsCut(t *testing.T) {
	r := newRig(t)
	full := strings.Repeat(strings.Repeat("x", 1023)+"\n", 8<<10)
	r.write(kubeletLog, full)
	text, remark := r.log("kubelet", hostspec.AllLines, 0)
	assert.Equal(t, 8<<20, len(text))
	assert.Empty(t, remark)

	r.write(kubeletLog, "password=half-of-it\n"+full[1024:]+strings.Repeat("y", 1010)+"\n")
	text, remark = r.log("kubelet", hostspec.AllLines, 0)
	assert.True(t, strings.HasPrefix(text, "xxx"), "half a line is left out")
	assert.Contains(t, remark, "only the last 8 MiB")
	_, remark = r.log("kubelet", 5, 0)
	assert.Empty(t, remark, "nothing that was asked for is missing")

	longest := strings.Repeat("z", 32<<10)
	r.write(kubeletLog, longest+"\n"+longest+"z\n")
	text, _ = r.log("kubelet", hostspec.AllLines, 0)
	assert.True(t, text == longest+"\n"+longest+" [cut]\n")
}

func TestAFollowedLogLosesNoLineToRotation(t *testing.T) {
	r := newRig(t)
	program := r.administrator()
	add := func(text string) { require.NoError(t, program.AppendFile(kubeletLog, []byte(text))) }
	r.write(kubeletLog, "old\nfirst\nsec")
	l := r.listen(hostspec.Query{Subject: "kubelet", Tail: 1, Follow: true})
	l.expect("first\n")
	add("ond\n")
	l.expect("second\n")

	add("before the rename\n")
	require.NoError(t, program.Rename(kubeletLog, `C:\var\log\kubelet\kubelet-20260301-020000.log`))
	longer := strings.Repeat("after it ", 20) + "\n"
	add(longer)
	l.expect("before the rename\n" + longer)

	add("before the copy\n")
	r.write(kubeletLog+".1", r.read(kubeletLog))
	r.write(kubeletLog, "emptied\n")
	l.expect("before the copy\nemptied\n")

	l.pipe.Close()
	assert.ErrorIs(t, <-l.ended, io.ErrClosedPipe, "a reader of a quiet log notices that nobody listens")
}

func TestEventsAreReadAndFollowed(t *testing.T) {
	r := newRig(t)
	now := time.Now().Truncate(time.Second)
	log := func(message string, ago time.Duration) string {
		r.LogEvent("Application", agent.Event{Time: now.Add(-ago), Level: 2, Provider: "App", ID: 1000, Message: message + "\r\n\tcrashed"})
		return now.Add(-ago).UTC().Format("2006-01-02T15:04:05.000Z") + " Error App 1000: " + message + " crashed\n"
	}
	for range 998 {
		log("older", 3*time.Hour)
	}
	a, b := log("a", 2*time.Hour), log("b", time.Minute)
	text, remark := r.log("Application", hostspec.AllLines, 0)
	assert.Equal(t, 1000, strings.Count(text, "\n"))
	assert.Empty(t, remark)
	text, _ = r.log("Application", 2, 0)
	assert.Equal(t, a+b, text)
	text, _ = r.log("Application", hostspec.AllLines, time.Hour)
	assert.Equal(t, b, text)

	l := r.listen(hostspec.Query{Subject: "Application", Follow: true})
	l.next()
	l.expect(log("c", time.Minute))
	_, remark = r.log("Application", hostspec.AllLines, 0)
	assert.Contains(t, remark, "only the last 1000")
	r.ClearEvents("Application")
	l.expect(log("d", 0))
}

func TestAnEventIsReadFromWindowsXML(t *testing.T) {
	event, err := agent.ParseEvent(`<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>` +
		`<Provider Name='Service Control Manager' Guid='{555908d1-a6d7-4695-8e1e-26931d2012f4}'/><EventID Qualifiers='49152'>7034</EventID>` +
		`<Level>2</Level><TimeCreated SystemTime='2026-03-01T02:00:00.1234567Z'/><EventRecordID>4711</EventRecordID></System>` +
		"<EventData><Data Name='param1'>kubelet\x0f</Data><Data Name='param2'>1</Data><Binary>6B00</Binary></EventData></Event>")
	require.NoError(t, err)
	assert.EqualValues(t, 4711, event.Record)
	assert.Equal(t, "2026-03-01T02:00:00.123Z Error Service Control Manager 7034: kubelet ; 1", event.String())
}

func TestEverythingIsReadWhileTheAgentIsAtWorkAndHoldsNoSecret(t *testing.T) {
	r := newRig(t)
	r.spec.Core.Services[1].Environment = []string{"HTTPS_PROXY=http://bob:p%40ssw0rd@proxy.test"}
	r.spec.Live.Files = append(r.spec.Live.Files, hostspec.File{Path: `C:\k\login`, Content: []byte(`{"token": "abcdef.0123456789"}`)})
	r.join()
	r.write(kubeletLog, "refused p@ssw0rd and abcdef.0123456789\n")
	r.betweenPasses(func() {
		texts, remarks := r.ask(hostspec.Query{Subject: hostspec.Everything, Tail: hostspec.AllLines})
		assert.Equal(t, "refused [redacted] and [redacted]\n", texts["kubelet.log"])
		assert.Contains(t, texts["System.log"], `Information Service Control Manager 7036: Dienst "kubelet"`)
		assert.Contains(t, texts["services.json"], `"HTTPS_PROXY=[redacted]"`)
		assert.Contains(t, texts["spec.json"], `C:\\k\\login`)
		assert.NotContains(t, texts["spec.json"], `"content"`)
		assert.Regexp(t, `(?s)"hns".*"Subnet": "10\..*"vip": "10\.`, texts["network.json"])
		for _, file := range []string{"spec.json", "services.json", "network.json", "facts.json"} {
			assert.True(t, json.Valid([]byte(texts[file])), file)
			assert.Empty(t, remarks[file])
		}
	})
}

func TestEverythingHoldsNeitherASetupScriptNorItsHash(t *testing.T) {
	const script = "# hunter2hunter2\nexit 0"
	hash := hashOf([]byte(script))
	r := newRig(t)
	r.setUp(r.spec.Core.Revision, script)
	r.join()
	r.write(kubeletLog, "saw "+hash+".ps1\n")
	texts, _ := r.ask(hostspec.Query{Subject: hostspec.Everything, Tail: hostspec.AllLines})
	assert.Contains(t, texts["spec.json"], `"name": "a"`)
	for file, text := range texts {
		assert.NotContains(t, text, hash, file)
		assert.NotContains(t, text, "hunter2", file)
		assert.NotContains(t, text, `"script"`, file)
	}
}
