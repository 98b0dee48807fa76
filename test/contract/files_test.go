package contract

import (
	"context"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var filePromises = []promise{
	{name: "an absent path is ErrNotExist to every call", check: func(t *testing.T, h host) {
		for _, path := range []string{h.dir + "absent", h.dir + `absent\below`} {
			assert.ErrorIs(t, second(h.Open(path)), fs.ErrNotExist)
			assert.ErrorIs(t, second(h.Stat(path)), fs.ErrNotExist)
			assert.ErrorIs(t, second(h.ReadDir(path)), fs.ErrNotExist)
			assert.ErrorIs(t, h.Remove(path), fs.ErrNotExist)
			assert.ErrorIs(t, h.Protect(path), fs.ErrNotExist)
			assert.ErrorIs(t, h.Rename(path, h.dir+"other"), fs.ErrNotExist)
		}
	}},
	{name: "nothing makes its own parent", check: func(t *testing.T, h host) {
		assert.ErrorIs(t, second(h.Create(h.dir+`absent\file`)), fs.ErrNotExist)
		assert.ErrorIs(t, h.Mkdir(h.dir+`absent\directory`), fs.ErrNotExist)
		assert.ErrorIs(t, h.Rename(h.write(t, "file", nil), h.dir+`absent\file`), fs.ErrNotExist)
	}},
	{name: "Create truncates and keeps every byte", check: func(t *testing.T, h host) {
		const content = "a\r\nb\n\x00\x1a\xff"
		h.write(t, "file", []byte("something much longer"))
		path := h.write(t, "file", []byte(content))
		assert.Equal(t, content, h.read(t, path))
		info, err := h.Stat(path)
		require.NoError(t, err)
		assert.EqualValues(t, len(content), info.Size())
		assert.False(t, info.IsDir())
	}},
	{name: "case is kept and does not count", check: func(t *testing.T, h host) {
		path := h.write(t, "Mixed Case é.txt", []byte("x"))
		assert.Equal(t, "x", h.read(t, strings.ToUpper(path)))
		require.NoError(t, h.Mkdir(h.dir+"Sub"))
		entries, err := h.ReadDir(strings.ToLower(h.dir))
		require.NoError(t, err)
		isDir := map[string]bool{}
		for _, entry := range entries {
			isDir[entry.Name()] = entry.IsDir()
		}
		assert.Equal(t, map[string]bool{"Mixed Case é.txt": false, "Sub": true}, isDir)
	}},
	{name: "a name that Windows forbids is refused", check: func(t *testing.T, h host) {
		for _, name := range []string{"*.example.com", "a?b", "a|b"} {
			assert.Error(t, h.Mkdir(h.dir+name), name)
		}
	}},
	{name: "a directory cannot be named for a host and port", needs: ntfs, check: func(t *testing.T, h host) {
		assert.Error(t, h.Mkdir(h.dir+"registry.example.com:5000"))
	}},
	{name: "Mkdir of what exists is ErrExist", check: func(t *testing.T, h host) {
		require.NoError(t, h.Mkdir(h.dir+"directory"))
		assert.ErrorIs(t, h.Mkdir(h.dir+"DIRECTORY"), fs.ErrExist)
		assert.ErrorIs(t, h.Mkdir(h.write(t, "file", nil)), fs.ErrExist)
	}},
	{name: "MkdirAll makes every level and can be repeated", check: func(t *testing.T, h host) {
		for range 2 {
			require.NoError(t, h.MkdirAll(h.dir+`one\two`))
		}
		assert.Error(t, h.MkdirAll(h.write(t, `one\two\file`, nil)))
	}},
	{name: "Remove takes a directory only when it is empty", check: func(t *testing.T, h host) {
		require.NoError(t, h.Mkdir(h.dir+"directory"))
		file := h.write(t, `directory\file`, nil)
		require.Error(t, h.Remove(h.dir+"directory"))
		require.NoError(t, h.Remove(file))
		require.NoError(t, h.Remove(h.dir+"directory"))
		assert.ErrorIs(t, second(h.Stat(h.dir+"directory")), fs.ErrNotExist)
	}},
	{name: "Rename replaces a file and not a directory", check: func(t *testing.T, h host) {
		from, to := h.write(t, "from", []byte("new")), h.write(t, "to", []byte("old"))
		require.NoError(t, h.Rename(from, to))
		assert.Equal(t, "new", h.read(t, to))
		assert.ErrorIs(t, second(h.Stat(from)), fs.ErrNotExist)
		require.NoError(t, h.Mkdir(h.dir+"directory"))
		assert.Error(t, h.Rename(to, h.dir+"directory"))
	}},
	{name: "an open file stays where it is", check: func(t *testing.T, h host) {
		path := h.write(t, "file", nil)
		file, err := h.peer.Open(path)
		require.NoError(t, err)
		assert.Error(t, h.Remove(path))
		assert.Error(t, h.Rename(path, h.dir+"moved"))
		assert.Error(t, h.Rename(h.write(t, "other", nil), path))
		require.NoError(t, file.Close())
		assert.NoError(t, h.Remove(path))
	}},
	{name: "what is protected stays usable", check: func(t *testing.T, h host) {
		require.NoError(t, h.Mkdir(h.dir+"directory"))
		file := h.write(t, `directory\file`, []byte("kept"))
		for _, path := range []string{h.dir + "directory", h.dir + "directory", file} {
			require.NoError(t, h.Protect(path))
		}
		assert.Equal(t, "kept", h.read(t, file))
		assert.NoError(t, h.Rename(h.write(t, `directory\new`, nil), file))
	}},
	{name: "the lock has one holder at a time", check: func(t *testing.T, h host) {
		unlock, err := h.Lock(t.Context())
		require.NoError(t, err)
		brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, second(h.peer.Lock(brief)), context.DeadlineExceeded)

		go unlock()
		unlock, err = h.peer.Lock(t.Context())
		require.NoError(t, err)
		unlock()
	}},
}
