// Command simulated-agent is the previous release's agent, with a simulated host for its System. The Makefile builds
// it inside that release's source. It sends each system call to the test that started it: see ../agent_test.go.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"time"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
)

func main() {
	sys := system{jsonrpc.NewClient(os.NewFile(3, "host"))}
	if os.Args[1] == agent.ServiceCommand {
		agent.Serve(context.Background(), sys)
	} else if err := agent.Main(context.Background(), sys, os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type system struct{ host *rpc.Client }

// hostError is an error of the host. Kind is the text of the well-known error that it matches, if any.
type hostError struct{ Text, Kind string }

func (e *hostError) Error() string        { return e.Text }
func (e *hostError) Is(target error) bool { return e.Kind == target.Error() }

func get[T any](s system, method string, args ...any) (result T, err error) {
	var reply struct {
		Result json.RawMessage
		Err    *hostError
	}
	if err := s.host.Call("Host.Call", map[string]any{"Method": method, "Args": args}, &reply); err != nil {
		panic(err)
	}
	if reply.Err != nil {
		return result, reply.Err
	}
	return result, json.Unmarshal(reply.Result, &result)
}

func (s system) do(method string, args ...any) error {
	_, err := get[any](s, method, args...)
	return err
}

type file struct {
	FileName string
	Bytes    int64
	Modified time.Time
	Bits     fs.FileMode
}

func (f file) Name() string       { return f.FileName }
func (f file) Size() int64        { return f.Bytes }
func (f file) ModTime() time.Time { return f.Modified }
func (f file) Mode() fs.FileMode  { return f.Bits }
func (f file) IsDir() bool        { return f.Bits.IsDir() }
func (f file) Sys() any           { return nil }

type newFile struct {
	bytes.Buffer
	sys  system
	path string
}

func (f *newFile) Close() error { return f.sys.do("Fill", f.path, f.Bytes()) }

func (s system) Open(path string) (io.ReadCloser, error) {
	content, err := get[[]byte](s, "ReadFile", path)
	return io.NopCloser(bytes.NewReader(content)), err
}

func (s system) Create(path string) (io.WriteCloser, error) {
	created := &newFile{sys: s, path: path}
	return created, created.Close()
}

func (s system) ReadDir(path string) (entries []fs.DirEntry, err error) {
	files, err := get[[]file](s, "List", path)
	for _, f := range files {
		entries = append(entries, fs.FileInfoToDirEntry(f))
	}
	return entries, err
}

func (s system) Lock(context.Context) (func(), error) {
	return func() { _ = s.do("Release") }, s.do("Acquire")
}

func (s system) Executable() string {
	path, _ := get[string](s, "Executable")
	return path
}

func (s system) Metadata() http.RoundTripper { return s }
func (s system) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("this host is in no cloud")
}

func (s system) Stat(path string) (fs.FileInfo, error)   { return get[file](s, "Describe", path) }
func (s system) Rename(from, to string) error            { return s.do("Rename", from, to) }
func (s system) Remove(path string) error                { return s.do("Remove", path) }
func (s system) Mkdir(path string) error                 { return s.do("Mkdir", path) }
func (s system) MkdirAll(path string) error              { return s.do("MkdirAll", path) }
func (s system) Protect(path string) error               { return s.do("Protect", path) }
func (s system) PutService(c agent.ServiceConfig) error  { return s.do("PutService", c) }
func (s system) DeleteService(name string) error         { return s.do("DeleteService", name) }
func (s system) DeleteHNSNetwork(name string) error      { return s.do("DeleteHNSNetwork", name) }
func (s system) Roots() ([][]byte, error)                { return get[[][]byte](s, "Roots") }
func (s system) AddRoot(der []byte) error                { return s.do("AddRoot", der) }
func (s system) RemoveRoot(der []byte) error             { return s.do("RemoveRoot", der) }
func (s system) Facts() (agent.Facts, error)             { return get[agent.Facts](s, "Facts") }
func (s system) SetComputerName(name string) error       { return s.do("SetComputerName", name) }
func (s system) UnsetMachineVariable(name string) error  { return s.do("UnsetMachineVariable", name) }
func (s system) Reboot() error                           { return s.do("Reboot") }
func (s system) Reach(_ context.Context, a string) error { return s.do("Reach", a) }

func (s system) StartService(_ context.Context, name string) error { return s.do("StartService", name) }
func (s system) StopService(_ context.Context, name string) error  { return s.do("StopService", name) }
func (s system) EndProcesses(_ context.Context, path string) error { return s.do("EndProcesses", path) }
func (s system) RestoreMetadataRoute(context.Context) error        { return s.do("RestoreMetadataRoute") }
func (s system) OpenPort(_ context.Context, p hostspec.Port) error { return s.do("OpenPort", p) }

func (s system) ClosePort(_ context.Context, p hostspec.Port) error { return s.do("ClosePort", p) }

func (s system) Service(name string) (agent.ServiceState, error) {
	return get[agent.ServiceState](s, "Service", name)
}

func (s system) ServicesDescribed(prefix string) ([]string, error) {
	return get[[]string](s, "ServicesDescribed", prefix)
}

func (s system) HNSNetwork(name string) (agent.HNSNetwork, error) {
	return get[agent.HNSNetwork](s, "HNSNetwork", name)
}

func (s system) HostEndpoint(network agent.HNSNetwork, name string) (netip.Addr, error) {
	return get[netip.Addr](s, "HostEndpoint", network, name)
}

func (s system) SetDefenderExclusion(_ context.Context, path string, excluded bool) error {
	return s.do("SetDefenderExclusion", path, excluded)
}

func (s system) EnableContainers(context.Context) (bool, error) {
	return get[bool](s, "EnableContainers")
}
