package registries

import (
	"slices"
	"strings"
)

// Route is where an image is looked for: at each mirror in turn, and then at its source.
type Route struct {
	// Refusal says why the image may not be pulled at all, from anywhere.
	Refusal string
	Mirrors []Endpoint
	Source  Endpoint
}

// Endpoint is one repository that may hold an image.
type Endpoint struct {
	Repository string
	// Barred says why it must not be contacted.
	Barred string
	// Insecure allows any certificate, and plain HTTP.
	Insecure bool
	// Login is the pull secret's entry LoginScope. The source has none, since it gets the pod's own.
	Login      Login
	LoginScope string
}

// The causes of a refusal or a bar.
const (
	inBlockedList    = "it is in blockedRegistries of Image cluster"
	notInAllowedList = "it is not in allowedRegistries of Image cluster"
	neverContacted   = "a mirror set says NeverContactSource"
)

// Route applies the rules to an image.
func (r Rules) Route(image Image) Route {
	if image.Repository == Pause.Repository {
		// No Linux node needs this image, so the lists were not written with it in mind.
		r.Blocked, r.Allowed = nil, nil
	}
	if refusal := r.refusal(image); refusal != "" {
		return Route{Refusal: refusal}
	}
	governing := r.governing(image.Repository)
	route := Route{Source: Endpoint{Repository: image.Repository, Barred: r.bar(governing), Insecure: within(governing, r.Insecure)}}
	scope := r.mirrored(governing)
	for _, location := range r.Sources[scope].mirrors(image) {
		if mirror := r.Mirror(location, below(scope, image.Repository)); repositoryPattern.MatchString(mirror.Repository) {
			route.Mirrors = append(route.Mirrors, mirror)
		}
	}
	return route
}

// Mirror gives the endpoint for what lies at some path below a mirror's location.
func (r Rules) Mirror(location, path string) Endpoint {
	mirror := Endpoint{Repository: location + path, Insecure: within(location, r.Insecure)}
	mirror.Barred = r.bar(r.governing(mirror.Repository))
	mirror.LoginScope, mirror.Login = r.login(mirror.Repository)
	return mirror
}

// OpenMirrors are the mirrors that may be contacted.
func (r Route) OpenMirrors() []Endpoint {
	return slices.DeleteFunc(slices.Clone(r.Mirrors), func(mirror Endpoint) bool { return mirror.Barred != "" })
}

// refusal judges the image's own name, wherever it would come from.
func (r Rules) refusal(image Image) string {
	covers := func(scope string) bool { return scope == image.String() }
	if within(image.Repository, r.Blocked) || slices.ContainsFunc(r.Blocked, covers) {
		return inBlockedList
	}
	if image.Reference == "" {
		// The image's tag or digest was judged as its pull began.
		covers = func(scope string) bool {
			allowed, _ := imageOf(scope)
			return allowed.Repository == image.Repository
		}
	}
	if r.Allowed != nil && !within(image.Repository, r.Allowed) && !slices.ContainsFunc(r.Allowed, covers) {
		return notInAllowedList
	}
	return ""
}

// governing gives the longest scope around a repository that has mirrors, or is blocked or insecure.
// Of a wildcard and a registry that are equally long, the wildcard wins.
func (r Rules) governing(repository string) (longest string) {
	for _, scope := range enclosing(repository) {
		_, mirrored := r.Sources[scope]
		if len(scope) >= len(longest) && (mirrored || slices.Contains(r.Blocked, scope) || slices.Contains(r.Insecure, scope)) {
			longest = scope
		}
	}
	return longest
}

func (r Rules) bar(governing string) string {
	switch {
	case within(governing, r.Blocked):
		return inBlockedList
	case r.Sources[governing].NeverContact:
		return neverContacted
	}
	return ""
}

// mirrored gives the source whose mirrors a governing scope uses. One that is only blocked or insecure borrows them,
// and on Linux not from the nearest source around it: from the outermost that mirrors digests, or else tags.
func (r Rules) mirrored(governing string) string {
	sources := slices.DeleteFunc(enclosing(governing), func(scope string) bool {
		_, found := r.Sources[scope]
		return !found
	})
	if len(sources) == 0 {
		return ""
	}
	if sources[0] == governing || isWildcard(sources[0]) {
		return sources[0]
	}
	sources = slices.DeleteFunc(sources, isWildcard)
	slices.Reverse(sources)
	return sources[max(0, slices.IndexFunc(sources, func(scope string) bool { return len(r.Sources[scope].ByDigest) > 0 }))]
}

func (s Source) mirrors(image Image) []string {
	switch {
	case image.ByDigest():
		return s.ByDigest
	case image.Reference != "":
		return s.ByTag
	}
	return append(slices.Clone(s.ByDigest), slices.DeleteFunc(slices.Clone(s.ByTag), func(mirror string) bool { return slices.Contains(s.ByDigest, mirror) })...)
}

// below gives what follows a scope in a repository's name. For a wildcard that starts at the port, if there is one.
func below(scope, repository string) string {
	if isWildcard(scope) {
		return repository[strings.IndexAny(repository, ":/"):]
	}
	return repository[len(scope):]
}

func (r Rules) login(repository string) (scope string, login Login) {
	for _, scope := range slices.DeleteFunc(enclosing(repository), isWildcard) {
		if login, found := r.Logins[scope]; found {
			return scope, login
		}
	}
	return "", Login{}
}
