//go:build ignore

// What the kubelet needs of Windows and Wine 8 lacks: Unix sockets, symbolic links, and the calls behind os.RemoveAll.
package main

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
)

func init() {
	replace(net.Listen, listen)
	replace(os.Symlink, copyAsLink)
	replace(os.Lstat, lstat)
	replace(os.RemoveAll, removeAll)
}

// listen serves on loopback what device plugins would find at a Unix socket.
func listen(network, address string) (net.Listener, error) {
	if network == "unix" {
		network, address = "tcp4", "127.0.0.1:0"
	}
	return new(net.ListenConfig).Listen(context.Background(), network, address)
}

func copyAsLink(target, link string) error {
	content, err := os.ReadFile(target)
	if err != nil {
		return err
	}
	return os.WriteFile(link, content, 0o600)
}

// certificateLink matches the links of the certificate store, which refuses a plain file in their place.
var certificateLink = regexp.MustCompile(`-(current|updated)\.pem$`)

type link struct{ fs.FileInfo }

func (link) Mode() fs.FileMode { return fs.ModeSymlink }

func lstat(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil && certificateLink.MatchString(path) {
		return link{info}, nil
	}
	return info, err
}

func removeAll(path string) (err error) {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		err = errors.Join(err, removeAll(filepath.Join(path, entry.Name())))
	}
	if removeErr := os.Remove(path); !errors.Is(removeErr, fs.ErrNotExist) {
		err = errors.Join(err, removeErr)
	}
	return err
}
