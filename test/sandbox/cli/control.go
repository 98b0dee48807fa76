package cli

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/winch-operator/winch/test/sandbox"
)

// controlFile holds the URL at which `up` takes orders. Its path is a secret, so only the directory's owner can give any.
const controlFile = "control"

var errNotRunning = errors.New("no sandbox is running")

// order is what a command asks of the running sandbox.
type order struct {
	Host     *hostOrder
	Operator *operatorOrder
}

type control struct {
	server  http.Server
	file    string
	sandbox atomic.Pointer[sandbox.Sandbox]
}

// listen claims a directory for one sandbox.
func listen(ctx context.Context, dir string) (*control, error) {
	if strings.TrimSpace(dir) == "" {
		return nil, errors.New("--dir is empty")
	}
	if err := send(ctx, dir, order{}, io.Discard); !errors.Is(err, errNotRunning) {
		return nil, fmt.Errorf("a sandbox is already running in %s", dir)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c, secret, mux := &control{file: filepath.Join(dir, controlFile)}, rand.Text(), http.NewServeMux()
	mux.Handle("POST /"+secret, c)
	c.server.Handler = mux
	go func() { _ = c.server.Serve(listener) }()
	return c, os.WriteFile(c.file, fmt.Appendf(nil, "http://%s/%s", listener.Addr(), secret), 0o600)
}

func (c *control) close() {
	c.server.Close()
	os.Remove(c.file)
}

func (c *control) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var o order
	var output []byte
	err := json.NewDecoder(r.Body).Decode(&o)
	switch s := c.sandbox.Load(); {
	case err != nil:
	case s == nil:
		err = errors.New("the sandbox is still starting: wait for its file `ready`")
	case o.Host != nil:
		output, err = o.Host.carryOut(r.Context(), s)
	case o.Operator != nil:
		err = o.Operator.carryOut(r.Context(), s)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	_, _ = w.Write(output)
}

// send has the sandbox in a directory carry out an order.
func send(ctx context.Context, dir string, o order, out io.Writer) error {
	notRunning := fmt.Errorf("%w in %s", errNotRunning, dir)
	url, err := os.ReadFile(filepath.Join(dir, controlFile))
	if err != nil || !bytes.HasPrefix(url, []byte("http://127.0.0.1:")) {
		return notRunning
	}
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(url), bytes.NewReader(body))
	if err != nil {
		return notRunning
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return notRunning
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		_, err = io.Copy(out, response.Body)
		return err
	case http.StatusUnprocessableEntity:
		message, _ := io.ReadAll(response.Body)
		return errors.New(strings.TrimSpace(string(message)))
	default:
		return notRunning
	}
}
