// Package images_test compares Winch's registry rules with containers/image, through which CRI-O pulls on a Linux node.
//
// That library reads registries.conf, which the Machine Config Operator writes. The test writes it too, and so keeps to
// rules for which that is plain copying: one list of mirrors for each source and kind, and no blocked or insecure scope
// that would borrow a source's mirrors. The tests of internal/registries cover the rest.
package images_test

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/stretchr/testify/require"
	"go.podman.io/image/v5/docker/policyconfiguration"
	"go.podman.io/image/v5/docker/reference"
	logins "go.podman.io/image/v5/pkg/docker/config"
	conf "go.podman.io/image/v5/pkg/sysregistriesv2"
	"go.podman.io/image/v5/types"
	"pgregory.net/rapid"

	"github.com/winch-operator/winch/internal/registries"
)

func TestMain(m *testing.M) {
	// Flags on the command line override these.
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

// The names are few, so that they meet often. No host is there both with a port and without: the library takes
// the first for a part of the second, and calls that unintended.
var (
	hosts     = rapid.SampledFrom([]string{"s.example", "a.s.example", "bb.s.example", "m.example", "p.s.example:5000"})
	wildcards = rapid.SampledFrom([]string{"*.example", "*.s.example"})
	digest    = "sha256:" + strings.Repeat("a", 64)
)

func below(least, most int) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		return hosts.Draw(t, "host") + strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"/a", "/ab", "/b"}), least, most).Draw(t, "path"), "")
	})
}

func distinct(of *rapid.Generator[string], least, most int) *rapid.Generator[[]string] {
	return rapid.SliceOfNDistinct(of, least, most, rapid.ID)
}

var scopes = rapid.OneOf(below(0, 0), below(0, 2), below(0, 2), wildcards)

func drawConfig(t *rapid.T) (config registries.Config) {
	sources := distinct(scopes, 0, 6).Draw(t, "sources")
	for _, source := range sources {
		never := rapid.IntRange(0, 3).Draw(t, "never") == 0
		for _, byTag := range rapid.SampledFrom([][]bool{{false}, {true}, {false, true}}).Draw(t, "kinds") {
			mirrors := distinct(below(0, 2).Filter(func(mirror string) bool { return mirror != source }), 1, 3).Draw(t, "mirrors")
			config.Mirrors = append(config.Mirrors, registries.MirrorRule{Source: source, Mirrors: mirrors, ByTag: byTag, NeverContactSource: never})
		}
	}
	borrows := func(scope string) bool { return !slices.Contains(sources, scope) && inside(t, scope, sources) }
	config.Insecure = slices.DeleteFunc(distinct(scopes, 0, 3).Draw(t, "insecure"), borrows)
	switch rapid.IntRange(0, 3).Draw(t, "list") {
	case 0:
		config.Allowed = distinct(rapid.OneOf(scopes, rapid.Map(below(1, 1), func(name string) string { return name + ":1" })), 1, 4).Draw(t, "allowed")
	case 1:
		config.Blocked = slices.DeleteFunc(distinct(scopes, 0, 2).Draw(t, "blocked"), borrows)
	}
	return config
}

func parse(t *rapid.T, name string) reference.Named {
	named, err := reference.ParseNamed(name)
	require.NoError(t, err)
	return named
}

// inside asks the library whether all that a scope holds is covered by a list.
func inside(t *rapid.T, scope string, list []string) bool {
	around := policyconfiguration.DockerReferenceNamespaces(parse(t, strings.Replace(scope, "*", "any", 1)+"/any"))
	return slices.ContainsFunc(around, func(outer string) bool { return slices.Contains(list, outer) })
}

// linuxNode writes a node's files, and gives the context in which the library reads them.
func linuxNode(t *rapid.T, dir string, config registries.Config, users []string) *types.SystemContext {
	entries := map[string]*conf.Registry{}
	entry := func(scope string) *conf.Registry {
		if entries[scope] == nil {
			entries[scope] = &conf.Registry{Prefix: scope, Blocked: inside(t, scope, config.Blocked)}
			entries[scope].Insecure = inside(t, scope, config.Insecure)
			if !strings.HasPrefix(scope, "*") {
				entries[scope].Location = scope
			}
		}
		return entries[scope]
	}
	for _, scope := range slices.Concat(config.Blocked, config.Insecure) {
		entry(scope)
	}
	for _, rule := range config.Mirrors {
		source := entry(rule.Source)
		source.Blocked = source.Blocked || rule.NeverContactSource
		for _, mirror := range rule.Mirrors {
			kind := map[bool]string{false: conf.MirrorByDigestOnly, true: conf.MirrorByTagOnly}[rule.ByTag]
			source.Mirrors = append(source.Mirrors, conf.Endpoint{Location: mirror, PullFromMirror: kind, Insecure: inside(t, mirror, config.Insecure)})
		}
	}
	var file conf.V2RegistriesConf
	for _, entry := range entries {
		file.Registries = append(file.Registries, *entry)
	}
	auths := map[string]map[string]string{}
	for i, scope := range users {
		auths[scope] = map[string]string{"auth": base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "user%d:password", i))}
	}
	node := &types.SystemContext{
		SystemRegistriesConfPath: filepath.Join(dir, "registries.conf"), SystemRegistriesConfDirPath: filepath.Join(dir, "none"),
		AuthFilePath: filepath.Join(dir, "auth.json"),
	}
	text, err := toml.Marshal(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(node.SystemRegistriesConfPath, text, 0o600))
	text, err = json.Marshal(map[string]map[string]map[string]string{"auths": auths})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(node.AuthFilePath, text, 0o600))
	conf.InvalidateCache()
	return node
}

// attempt is a repository that is contacted.
type attempt struct {
	Repository, User string
	Insecure         bool
}

// onLinux follows the library's docker transport. It is not ok where a rule makes a name that is none, which fails the pull there.
func onLinux(t *rapid.T, node *types.SystemContext, config registries.Config, image reference.Named) (attempts []attempt, ok bool) {
	identity, err := policyconfiguration.DockerReferenceIdentity(image)
	require.NoError(t, err)
	listed := func(list []string) bool { return slices.Contains(list, identity) || inside(t, image.Name(), list) }
	if listed(config.Blocked) || len(config.Allowed) > 0 && !listed(config.Allowed) {
		return nil, true
	}
	registry, err := conf.FindRegistry(node, image.Name())
	require.NoError(t, err)
	if registry == nil {
		return []attempt{{Repository: image.Name()}}, true
	}
	sources, err := registry.PullSourcesFromReference(image)
	if err != nil {
		return nil, false
	}
	for i, source := range sources {
		own, err := conf.FindRegistry(node, source.Reference.Name())
		require.NoError(t, err)
		if own != nil && own.Blocked {
			continue
		}
		next := attempt{Repository: source.Reference.Name(), Insecure: source.Endpoint.Insecure}
		if i < len(sources)-1 {
			login, err := logins.GetCredentialsForRef(node, source.Reference)
			require.NoError(t, err)
			next.User = login.Username
		}
		attempts = append(attempts, next)
	}
	return attempts, true
}

func onWindows(rules *registries.Rules, image registries.Image) (attempts []attempt) {
	route := rules.Route(image)
	for _, endpoint := range append(route.Mirrors, route.Source) {
		if route.Refusal == "" && endpoint.Barred == "" {
			attempts = append(attempts, attempt{Repository: endpoint.Repository, User: endpoint.Login.Username, Insecure: endpoint.Insecure})
		}
	}
	return attempts
}

func TestAnImageIsLookedForInTheSamePlacesWithTheSameLogins(t *testing.T) {
	dir, mirrored := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		config, users := drawConfig(t), distinct(below(0, 3), 0, 8).Draw(t, "logins")
		node, rules := linuxNode(t, dir, config, users), config.Rules()
		secret := map[string]registries.Login{}
		for i, scope := range users {
			secret[scope] = registries.Login{Username: fmt.Sprint("user", i)}
		}
		rules.SetLogins(secret)
		for _, repository := range distinct(below(1, 3), 10, 10).Draw(t, "images") {
			for separator, name := range map[string]string{":": "1", "@": digest} {
				want, ok := onLinux(t, node, config, parse(t, repository+separator+name))
				// Given a port by a wildcard, a mirror becomes a host that is there both with a port and without.
				gainedPort := slices.ContainsFunc(onWindows(rules, registries.Image{Repository: repository}), func(a attempt) bool {
					return strings.Contains(a.Repository, ":") && !strings.HasPrefix(a.Repository, "p.")
				})
				if !ok || gainedPort {
					continue
				}
				require.Equal(t, want, onWindows(rules, registries.Image{Repository: repository, Reference: name}), repository+separator+name)
				if len(want) > 1 {
					mirrored++
				}
			}
		}
	})
	require.Greater(t, mirrored, 1000, "too few images met a mirror")
}
