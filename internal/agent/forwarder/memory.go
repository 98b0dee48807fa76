package forwarder

import (
	"slices"
	"sync"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/winch-operator/winch/internal/registries"
)

// maxRepositories bounds the memory. Forgetting costs only some requests.
const maxRepositories = 1000

// memory ties the later requests of a pull to the mirror at which it began. They name only a repository and a digest,
// so without it each layer would be looked for at mirrors that are dead, or that are not for this kind of pull.
type memory struct {
	mu    sync.Mutex
	rules *registries.Rules
	// mirrors holds, by an image's repository, those that have had one of its images, the latest first.
	mirrors map[string][]string
	// caches holds the tokens of each mirror's repository, so that one login's never serves for another.
	caches map[string]auth.Cache
}

// keepFor forgets all that was learnt under other rules. It comes before any other method.
func (m *memory) keepFor(rules *registries.Rules) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.rules != rules || len(m.mirrors) > maxRepositories {
		m.rules, m.mirrors, m.caches = rules, map[string][]string{}, map[string]auth.Cache{}
	}
}

func (m *memory) start(repository string) {
	m.change(repository, func(known []string) []string { return known })
}

func (m *memory) served(repository string, mirror registries.Endpoint) {
	m.change(repository, func(known []string) []string { return slices.Insert(without(known, mirror), 0, mirror.Repository) })
}

func (m *memory) failed(repository string, mirror registries.Endpoint) {
	m.change(repository, func(known []string) []string { return without(known, mirror) })
}

func without(known []string, mirror registries.Endpoint) []string {
	return slices.DeleteFunc(known, func(other string) bool { return other == mirror.Repository })
}

func (m *memory) change(repository string, edit func(known []string) []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mirrors[repository] = edit(m.mirrors[repository])
}

// narrow picks the mirrors at which a pull from a repository may have begun. If it knows of no pull, that is any.
func (m *memory) narrow(repository string, mirrors []registries.Endpoint) []registries.Endpoint {
	m.mu.Lock()
	defer m.mu.Unlock()
	known, found := m.mirrors[repository]
	if !found {
		return mirrors
	}
	var picked []registries.Endpoint
	for _, name := range known {
		if at := slices.IndexFunc(mirrors, func(mirror registries.Endpoint) bool { return mirror.Repository == name }); at >= 0 {
			picked = append(picked, mirrors[at])
		}
	}
	return picked
}

func (m *memory) tokens(mirror registries.Endpoint) auth.Cache {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.caches[mirror.Repository] == nil {
		m.caches[mirror.Repository] = auth.NewCache()
	}
	return m.caches[mirror.Repository]
}
