package render

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// anyRegistry is containerd's name for every registry that has no file of its own.
const anyRegistry = "_default"

var (
	// locationPattern admits only what is safe in a Windows path, a URL and a TOML string.
	locationPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,200}[a-z0-9])?(:[0-9]{1,5})?(/[a-z0-9][a-z0-9._-]*)*$`)
	// deviceName matches what Windows takes for a device, whatever follows the dot.
	deviceName = regexp.MustCompile(`^(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)`)
)

// registry is a source registry with the mirrors of all its repositories: containerd knows nothing finer.
type registry struct {
	host    string
	mirrors []mirror
	blocked bool
}

type mirror struct {
	host string
	// prefix is what comes before the source's repository path, which containerd always appends.
	prefix string
	byTag  bool
	login  string
}

// registries merges the rules by source registry, and leaves out what containerd on Windows could never look up.
func registries(rules []snapshot.MirrorRule, logins map[string]string) []*registry {
	byHost := map[string]*registry{}
	for _, rule := range rules {
		source := strings.ToLower(rule.Source)
		host, repository, _ := strings.Cut(source, "/")
		if strings.HasPrefix(source, "*.") {
			// containerd cannot match a domain, so this rule reaches all registries. It must then
			// block none, and serve only digests, for which a mirror cannot give another image.
			host, repository, rule.ByTag, rule.NeverContactSource = anyRegistry, "", false, false
		} else if !locationPattern.MatchString(source) || deviceName.MatchString(host) {
			continue
		}
		var mirrors []mirror
		for _, location := range rule.Mirrors {
			if location = strings.ToLower(location); locationPattern.MatchString(location) {
				mirrors = append(mirrors, newMirror(location, repository, rule.ByTag, logins))
			}
		}
		if len(mirrors) == 0 {
			continue
		}
		if byHost[host] == nil {
			byHost[host] = &registry{host: host}
		}
		byHost[host].merge(mirrors)
		byHost[host].blocked = byHost[host].blocked || rule.NeverContactSource
	}
	return slices.SortedFunc(maps.Values(byHost), func(a, b *registry) int { return strings.Compare(a.host, b.host) })
}

func newMirror(location, repository string, byTag bool, logins map[string]string) mirror {
	host, rest, _ := strings.Cut(location, "/")
	prefix, source := strings.Split(rest, "/"), strings.Split(repository, "/")
	for len(prefix) > 0 && len(source) > 0 && prefix[len(prefix)-1] == source[len(source)-1] {
		prefix, source = prefix[:len(prefix)-1], source[:len(source)-1]
	}
	m := mirror{host: host, prefix: path.Join(prefix...), byTag: byTag}
	for scope := location; m.login == "" && scope != "."; scope = path.Dir(scope) {
		m.login = logins[scope]
	}
	return m
}

// merge adds one rule's mirrors. Each new one goes before the first known mirror that the rule lists after it.
func (r *registry) merge(mirrors []mirror) {
	for i, added := range mirrors {
		if at := slices.IndexFunc(r.mirrors, added.is); at >= 0 {
			known := &r.mirrors[at]
			known.byTag = known.byTag || added.byTag
			if known.login == "" {
				known.login = added.login
			}
			continue
		}
		at := slices.IndexFunc(r.mirrors, func(known mirror) bool { return slices.ContainsFunc(mirrors[i+1:], known.is) })
		if at < 0 {
			at = len(r.mirrors)
		}
		r.mirrors = slices.Insert(r.mirrors, at, added)
	}
}

func (m mirror) is(other mirror) bool { return m.host == other.host && m.prefix == other.prefix }
