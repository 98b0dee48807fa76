//go:build linux

package previous

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"syscall"
	"time"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

// runBothAgents has a host run the previous agent as the program that it was, in a process of its own.
func runBothAgents(config *simhost.Config, program string, helpContainerd bool) {
	previous := func(system agent.System) (*host, bool) {
		p := system.(*simhost.Process)
		return &host{Process: p, helpContainerd: helpContainerd}, p.Image.Variant == sandbox.PreviousVersion
	}
	config.Agent.Main = func(ctx context.Context, system agent.System, args []string, stdout io.Writer) error {
		if h, is := previous(system); is {
			return h.run(program, stdout)
		}
		return agent.Main(ctx, system, args, stdout)
	}
	config.Agent.Serve = func(ctx context.Context, system agent.System) {
		if h, is := previous(system); is {
			_ = h.run(program, io.Discard) // The host takes any return for a crash.
			return
		}
		agent.Serve(ctx, system)
	}
}

// host answers the system calls of testdata/agent.go. It adds those that cannot cross a socket as they are.
type host struct {
	*simhost.Process
	helpContainerd bool
	unlock         func()
}

func (h *host) run(program string, stdout io.Writer) error {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), "host"), os.NewFile(uintptr(ends[1]), "agent")
	defer theirs.Close()
	server := rpc.NewServer()
	if err := server.RegisterName("Host", dispatcher{h}); err != nil {
		return err
	}
	go server.ServeCodec(jsonrpc.NewServerCodec(ours))

	var stderr bytes.Buffer
	command := exec.CommandContext(h.Context(), program, h.Args...)
	command.Stdout, command.Stderr, command.ExtraFiles = stdout, &stderr, []*os.File{theirs}
	if err := command.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, &stderr)
	}
	return nil
}

// Rename can help containerd to see the CNI file, which 0.1.0 moves into place without its noticing.
func (h *host) Rename(from, to string) error {
	if err := h.Process.Rename(from, to); err != nil || !h.helpContainerd || !strings.HasSuffix(to, `\cni.conf`) {
		return err
	}
	content, err := h.ReadFile(to)
	return errors.Join(err, h.Fill(to, content))
}

func (h *host) Fill(path string, content []byte) error {
	file, err := h.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

type file struct {
	FileName string
	Bytes    int64
	Modified time.Time
	Bits     fs.FileMode
}

func describe(info fs.FileInfo, err error) (file, error) {
	if err != nil {
		return file{}, err
	}
	return file{info.Name(), info.Size(), info.ModTime(), info.Mode()}, nil
}

func (h *host) Describe(path string) (file, error) { return describe(h.Stat(path)) }

func (h *host) List(path string) (files []file, err error) {
	entries, err := h.ReadDir(path)
	for _, entry := range entries {
		described, infoErr := describe(entry.Info())
		files, err = append(files, described), errors.Join(err, infoErr)
	}
	return files, err
}

func (h *host) Acquire(ctx context.Context) (err error) {
	h.unlock, err = h.Lock(ctx)
	return err
}

func (h *host) Release() { h.unlock() }

type dispatcher struct{ host *host }

// Call and Reply are exported because net/rpc wants them so.
type (
	Call struct {
		Method string
		Args   []json.RawMessage
	}
	Reply struct {
		Result any
		Err    *hostError
	}
	hostError struct{ Text, Kind string }
)

// Call runs a method of the host. A context that it takes is the process's own.
func (d dispatcher) Call(call Call, reply *Reply) error {
	method := reflect.ValueOf(d.host).MethodByName(call.Method)
	args := make([]reflect.Value, method.Type().NumIn())
	for i := range args {
		kind := method.Type().In(i)
		if kind == reflect.TypeFor[context.Context]() {
			args[i] = reflect.ValueOf(d.host.Context())
			continue
		}
		args[i] = reflect.New(kind).Elem()
		if err := json.Unmarshal(call.Args[0], args[i].Addr().Interface()); err != nil {
			return err
		}
		call.Args = call.Args[1:]
	}
	for _, result := range method.Call(args) {
		switch value := result.Interface().(type) {
		case nil:
		case error:
			reply.Err = &hostError{Text: value.Error()}
			for _, known := range []error{fs.ErrNotExist, fs.ErrExist} {
				if errors.Is(value, known) {
					reply.Err.Kind = known.Error()
				}
			}
		default:
			reply.Result = value
		}
	}
	return nil
}
