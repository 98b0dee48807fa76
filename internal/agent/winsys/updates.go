//go:build windows

package winsys

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"

	"github.com/winch-operator/winch/internal/agent"
)

// UpdatesCommand is the argument with which the agent runs itself for one call of Windows Update. Those calls block
// and cannot be interrupted, so only the end of a process gives them a deadline.
const UpdatesCommand = "windows-update"

type updateVerb string

const (
	searchVerb   updateVerb = "search"
	downloadVerb updateVerb = "download"
	installVerb  updateVerb = "install"
	awaitVerb    updateVerb = "await"
	historyVerb  updateVerb = "history"
)

type updateCall struct {
	Verb   updateVerb
	Online bool
	IDs    []string
}

type updateAnswer struct {
	Updates      []agent.Update
	Results      []agent.UpdateResult
	RestartFirst bool
	Error        string
}

func (s system) SearchUpdates(ctx context.Context, online bool) ([]agent.Update, error) {
	answer, err := s.callUpdates(ctx, updateCall{Verb: searchVerb, Online: online})
	return answer.Updates, err
}

func (s system) DownloadUpdates(ctx context.Context, ids []string) ([]agent.UpdateResult, error) {
	answer, err := s.callUpdates(ctx, updateCall{Verb: downloadVerb, IDs: ids})
	return answer.Results, err
}

func (s system) InstallUpdates(ctx context.Context, ids []string) ([]agent.UpdateResult, error) {
	answer, err := s.callUpdates(ctx, updateCall{Verb: installVerb, IDs: ids})
	return answer.Results, err
}

func (s system) AwaitInstaller(ctx context.Context) error {
	_, err := s.callUpdates(ctx, updateCall{Verb: awaitVerb})
	return err
}

func (s system) UpdateHistory(ctx context.Context) ([]agent.UpdateResult, error) {
	answer, err := s.callUpdates(ctx, updateCall{Verb: historyVerb})
	return answer.Results, err
}

func (s system) callUpdates(ctx context.Context, call updateCall) (answer updateAnswer, err error) {
	input, err := json.Marshal(call)
	if err != nil {
		return answer, err
	}
	child := exec.CommandContext(ctx, s.Executable(), UpdatesCommand)
	child.Stdin = bytes.NewReader(input)
	output, err := child.Output()
	if err == nil {
		err = json.Unmarshal(output, &answer)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return answer, fmt.Errorf("it did not answer in time: %w", ctx.Err())
	case err != nil:
		return answer, fmt.Errorf("%w: %w", agent.ErrCutShort, err)
	case answer.RestartFirst:
		return answer, agent.ErrRestartFirst
	case answer.Error != "":
		return updateAnswer{}, errors.New(answer.Error)
	default:
		return answer, nil
	}
}

// ServeUpdates is the body of the child process.
func ServeUpdates(in io.Reader, out io.Writer) error {
	var call updateCall
	if err := json.NewDecoder(in).Decode(&call); err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(call.answer((*automation).create))
}

func (c updateCall) answer(create creator) (answer updateAnswer) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := automate(func(steps *automation) (err error) {
		switch session := newUpdateSession(steps, create); c.Verb {
		case searchVerb:
			answer.Updates, err = session.list(c.Online)
		case downloadVerb:
			answer.Results, err = session.fetch(c.IDs, false)
		case installVerb:
			answer.Results, err = session.fetch(c.IDs, true)
		case awaitVerb:
			session.idleInstaller()
		case historyVerb:
			answer.Results = session.history()
		default:
			err = fmt.Errorf("the verb %q is unknown", c.Verb)
		}
		return err
	})
	// Windows has no text for most of these codes, and the code is what an administrator looks up.
	if failure, ok := errors.AsType[*comError](err); ok {
		err = fmt.Errorf("%s: %w", failure.member, agent.UpdateCode(failure.code()))
	}
	if err != nil {
		return updateAnswer{RestartFirst: errors.Is(err, agent.ErrRestartFirst), Error: err.Error()}
	}
	return answer
}
