package registries

import "strings"

// Image is what a pull asks for.
type Image struct {
	// Repository starts with its registry: docker.io/library/busybox.
	Repository string
	// Reference is a tag or a digest. It is empty for the layers and inner manifests of an image,
	// whose requests do not say by which of the two the image was named.
	Reference string
}

// Valid reports whether the names are well formed, and so are safe in a URL.
func (i Image) Valid() bool {
	return repositoryPattern.MatchString(i.Repository) && (i.Reference == "" || referencePattern.MatchString(i.Reference))
}

// ByDigest reports whether the reference is a digest.
func (i Image) ByDigest() bool { return strings.Contains(i.Reference, ":") }

func (i Image) String() string {
	switch {
	case i.Reference == "":
		return i.Repository
	case i.ByDigest():
		return i.Repository + "@" + i.Reference
	}
	return i.Repository + ":" + i.Reference
}

// imageOf reads a scope that names one image.
func imageOf(scope string) (Image, bool) {
	match := imagePattern.FindStringSubmatch(scope)
	if match == nil {
		return Image{}, false
	}
	return Image{Repository: match[1], Reference: match[len(match)-1]}, true
}

// PauseName is that of the image which holds each pod's network, so that no pod starts without it.
const PauseName = "mcr.microsoft.com/oss/kubernetes/pause:3.9"

// Pause is that image.
var Pause, _ = imageOf(PauseName)

// DockerHub is the registry of an image that names none.
const DockerHub = "docker.io"

// Address gives the host at which a repository's registry answers, and the repository's name there.
func Address(repository string) (host, name string) {
	host, name, _ = strings.Cut(repository, "/")
	if host == DockerHub {
		host = "registry-1.docker.io"
	}
	return host, name
}
