package forwarder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/winch-operator/winch/internal/registries"
)

// The headers that pass through. No other does, so neither the secret nor a mirror's challenge.
var (
	requestHeaders  = []string{"Accept", "Range", "User-Agent"}
	responseHeaders = []string{"Content-Length", "Content-Range", "Content-Type", "Docker-Content-Digest"}
)

var errNotThere = errors.New("not found")

// serveFromMirrors relays the first mirror that has the object. After any other answer containerd goes on to the source.
func (f *Forwarder) serveFromMirrors(w http.ResponseWriter, asked request, route registries.Route) {
	sound := route.OpenMirrors()
	var demoted []registries.Endpoint
	if asked.startsPull() {
		f.memory.start(asked.image.Repository)
	} else {
		sound, demoted = f.memory.narrow(asked.image.Repository, sound)
	}
	mirrors := slices.Concat(sound, demoted)
	var failures []string
	for i, mirror := range mirrors {
		lastHope := i == len(mirrors)-1 && route.Source.Barred != "" || i == len(sound)-1 && !asked.startsPull()
		patience := f.patience.withAlternative
		if lastHope {
			patience = f.patience.asLastHope
		}
		// A demoted mirror may hang, and this may be a pull that has gone on to the source.
		err := f.relay(w, asked, mirror, patience, asked.startsPull() || i >= len(sound) && !lastHope)
		switch {
		case err == nil, asked.Context().Err() != nil:
			return
		case errors.Is(err, errNotThere):
			continue
		case asked.startsPull():
			f.memory.demote(asked.image.Repository, mirror)
		}
		f.Log.Info("a mirror failed", "image", asked.image.String(), "mirror", mirror.Repository, "cause", err.Error())
		failures = append(failures, fmt.Sprintf("mirror %s: %v", mirror.Repository, err))
	}
	if len(failures) == 0 {
		// containerd reports the first error other than this one, which is then the source's.
		w.WriteHeader(http.StatusNotFound)
		return
	}
	refuse(w, http.StatusBadGateway, strings.Join(failures, "; "))
}

// relay fails only while it has written nothing. If hurried, it waits no longer for an answer to begin than for an image to be found.
func (f *Forwarder) relay(w http.ResponseWriter, asked request, mirror registries.Endpoint, patience time.Duration, hurried bool) error {
	ctx, cancel := context.WithCancelCause(asked.Context())
	defer cancel(nil)
	scheme, err := f.greet(ctx, mirror, patience)
	if err != nil {
		return err
	}
	limit := time.AfterFunc(f.patience.toResolve, func() {
		if hurried {
			cancel(context.DeadlineExceeded)
		}
	})
	response, err := f.ask(ctx, asked.Method, asked, scheme, mirror)
	limit.Stop()
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if asked.startsPull() {
		f.memory.promote(asked.image.Repository, mirror)
		f.Log.Info("found an image at a mirror", "image", asked.image.String(), "mirror", mirror.Repository)
	}
	defer f.memory.serve(asked.image.Repository, mirror)()
	for _, name := range responseHeaders {
		w.Header()[name] = response.Header[name]
	}
	w.WriteHeader(response.StatusCode)
	if asked.Method == http.MethodHead {
		return nil
	}
	if _, err := io.Copy(w, response.Body); err != nil {
		panic(http.ErrAbortHandler) // containerd resumes a download that is cut, and would accept one that merely ends.
	}
	return nil
}

// ask gives a mirror's answer if it is the object.
func (f *Forwarder) ask(ctx context.Context, method string, asked request, scheme string, mirror registries.Endpoint) (*http.Response, error) {
	_, name := registries.Address(mirror.Repository)
	ctx = auth.WithScopes(ctx, auth.ScopeRepository(name, auth.ActionPull))
	outgoing, err := http.NewRequestWithContext(ctx, method, asked.at(scheme, mirror), nil)
	if err != nil {
		return nil, err
	}
	for _, name := range requestHeaders {
		outgoing.Header[name] = asked.Header[name]
	}
	// This client gives the login to the mirror and to the token service that the mirror names, and drops it at a redirect.
	client := auth.Client{
		Client: &http.Client{Transport: f.transport(mirror)},
		Cache:  f.memory.tokens(mirror),
		Credential: auth.StaticCredential(outgoing.Host, auth.Credential{
			Username: mirror.Login.Username, Password: mirror.Login.Password, RefreshToken: mirror.Login.IdentityToken,
		}),
	}
	response, err := client.Do(outgoing)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // After a redirect, the URL may be a signed one.
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
		return response, nil
	}
	_ = response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, errNotThere
	case response.StatusCode == http.StatusMethodNotAllowed && method == http.MethodHead:
		return f.ask(ctx, http.MethodGet, asked, scheme, mirror)
	}
	return nil, errors.New(response.Status)
}

// greet finds out quickly whether a registry is there at all, and by which scheme. Any answer will do.
func (f *Forwarder) greet(ctx context.Context, endpoint registries.Endpoint, patience time.Duration) (scheme string, err error) {
	host, _ := registries.Address(endpoint.Repository)
	try := func(scheme string) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		greeting, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://"+host+"/v2/", nil)
		if err != nil {
			return err
		}
		response, err := f.transport(endpoint).RoundTrip(greeting)
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("no answer within %v", patience)
		}
		if err != nil {
			return err
		}
		// Reading the answer frees the connection for the request that follows.
		_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
		return response.Body.Close()
	}
	if err := try("https"); err == nil || !endpoint.Insecure {
		return "https", err
	}
	return "http", try("http")
}
