package simhost

import (
	"io/fs"
	"slices"
	"strings"
	"time"
)

// node is a file or, when it has a map of children, a directory.
type node struct {
	name     string
	parent   *node
	children map[string]*node
	content  content
	modified time.Time
	// private says that only administrators have access. It is inherited at creation and kept through a rename.
	private bool
	// opened and running count the handles and the processes that hold the file.
	opened, running int
	// program remembers what the content was recognised as.
	program *Executable
	// exposure is the record of this content, for as long as nothing in it is overwritten.
	exposure *exposure
}

func (n *node) add(name string, children map[string]*node) *node {
	child := &node{name: name, parent: n, children: children, private: n.private, modified: time.Now()}
	n.children[fold(name)] = child
	return child
}

func (n *node) IsDir() bool { return n.children != nil }

func (n *node) path() string {
	if n.parent == nil {
		return n.name
	}
	return n.parent.path() + `\` + n.name
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

func (n *node) info() fs.FileInfo {
	return info{name: n.name, size: n.content.size, modified: n.modified, directory: n.IsDir()}
}

func (n *node) list() []fs.FileInfo {
	var entries []fs.FileInfo
	for _, child := range n.children {
		entries = append(entries, child.info())
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}

type info struct {
	name      string
	size      int64
	modified  time.Time
	directory bool
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return i.directory }
func (i info) Sys() any           { return nil }

func (i info) Mode() fs.FileMode {
	if i.directory {
		return fs.ModeDir | 0o777
	}
	return 0o666
}
