package forwarder

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/winch-operator/winch/internal/registries"
)

// maxRepositories bounds the memory. Forgetting costs only some requests.
const maxRepositories = 1000

// maxPause is far longer than a pull rests between two of its requests.
const maxPause = 2 * time.Minute

// memory ties the later requests of a pull to the mirror at which it began. They name only a repository and a digest,
// so without it each layer would be looked for at mirrors that are dead, or that are not for this kind of pull.
type memory struct {
	mu    sync.Mutex
	rules *registries.Rules
	// mirrors holds, by an image's repository, those that have had one of its images, the latest first.
	mirrors map[string][]*knownMirror
	// caches holds the tokens of each mirror's repository, so that one login's never serves for another.
	caches map[string]auth.Cache
}

// knownMirror is one at which a pull has begun.
type knownMirror struct {
	repository string
	// demoted says that it has since failed to start another.
	demoted bool
	// serving counts its answers that are under way, and lastServed is when one last ended.
	serving    int
	lastServed time.Time
}

// keepFor forgets all that was learnt under other rules. It comes before any other method.
func (m *memory) keepFor(rules *registries.Rules) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.rules != rules || len(m.mirrors) > maxRepositories {
		m.rules, m.mirrors, m.caches = rules, map[string][]*knownMirror{}, map[string]auth.Cache{}
	}
}

func (m *memory) start(repository string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, found := m.mirrors[repository]; !found {
		m.mirrors[repository] = nil
	}
}

// take removes a mirror from a repository's list, for the caller to put back in its new place.
func (m *memory) take(repository string, mirror registries.Endpoint) *knownMirror {
	known := m.find(repository, mirror)
	m.mirrors[repository] = slices.DeleteFunc(m.mirrors[repository], func(other *knownMirror) bool { return other == known })
	return known
}

func (m *memory) find(repository string, mirror registries.Endpoint) *knownMirror {
	for _, known := range m.mirrors[repository] {
		if known.repository == mirror.Repository {
			return known
		}
	}
	return nil
}

// promote puts first the mirror at which a pull has begun.
func (m *memory) promote(repository string, mirror registries.Endpoint) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := cmp.Or(m.take(repository, mirror), &knownMirror{repository: mirror.Repository})
	known.demoted = false
	m.mirrors[repository] = slices.Insert(m.mirrors[repository], 0, known)
}

// demote puts last a mirror that has failed to start a pull. It stays, since another pull may have begun there.
func (m *memory) demote(repository string, mirror registries.Endpoint) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.take(repository, mirror); known != nil {
		known.demoted = true
		m.mirrors[repository] = append(m.mirrors[repository], known)
	}
}

// serve notes that a mirror is answering, until done is called.
func (m *memory) serve(repository string, mirror registries.Endpoint) (done func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := cmp.Or(m.find(repository, mirror), &knownMirror{})
	known.serving++
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		known.serving--
		known.lastServed = time.Now()
	}
}

// narrow picks the mirrors at which a pull from a repository may have begun. If it knows of no pull, that is any.
// A demoted one counts only while a pull may be under way there, or a dead mirror would delay each layer for ever.
func (m *memory) narrow(repository string, mirrors []registries.Endpoint) (sound, demoted []registries.Endpoint) {
	m.mu.Lock()
	defer m.mu.Unlock()
	all, found := m.mirrors[repository]
	if !found {
		return mirrors, nil
	}
	for _, known := range all {
		switch at := slices.IndexFunc(mirrors, func(mirror registries.Endpoint) bool { return mirror.Repository == known.repository }); {
		case at < 0:
		case !known.demoted:
			sound = append(sound, mirrors[at])
		case known.serving > 0 || time.Since(known.lastServed) < maxPause:
			demoted = append(demoted, mirrors[at])
		}
	}
	return sound, demoted
}

func (m *memory) tokens(mirror registries.Endpoint) auth.Cache {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.caches[mirror.Repository] == nil {
		m.caches[mirror.Repository] = auth.NewCache()
	}
	return m.caches[mirror.Repository]
}
