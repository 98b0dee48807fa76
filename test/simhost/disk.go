package simhost

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/agent"
)

const blankDiskFreeBytes = 100 << 30

// ErrInUse is a sharing violation: the file is open, or it is a running executable.
var ErrInUse = errors.New("the file is being used by another process")

var (
	errBadPath     = errors.New("the path is not a valid absolute path on drive C")
	errIsDirectory = errors.New("the path is a directory")
	errNotEmpty    = errors.New("the directory is not empty")
)

// disk is drive C.
type disk struct {
	root *node
	free int64
}

func newDisk(home string) disk {
	d := disk{root: &node{name: "C:", children: map[string]*node{}}, free: blankDiskFreeBytes}
	for _, stock := range []string{`C:\Windows\System32`, `C:\Windows\Temp`, `C:\Program Files`, `C:\ProgramData\ssh`} {
		_, _ = d.mkdirAll(stock)
	}
	if profile, err := d.mkdirAll(home); err == nil {
		profile.private = true
	}
	return d
}

func segments(name string) ([]string, error) {
	if len(name) < 3 || !strings.EqualFold(name[:2], "c:") || !isSeparator(rune(name[2])) || strings.ContainsFunc(name[2:], isForbidden) {
		return nil, errBadPath
	}
	const usualDepth = 5
	parts := make([]string, 0, usualDepth)
	for part := range strings.FieldsFuncSeq(name[2:], isSeparator) {
		switch part {
		case ".":
		case "..":
			parts = parts[:max(0, len(parts)-1)]
		default:
			parts = append(parts, part)
		}
	}
	return parts, nil
}

func isSeparator(r rune) bool { return r == '\\' || r == '/' }

func isForbidden(r rune) bool {
	switch r {
	case '<', '>', ':', '"', '|', '?', '*':
		return true
	}
	return r < ' '
}

// locate gives the directory that holds a path, and the name in it.
func (d *disk) locate(name string) (parent *node, base string, err error) {
	parts, err := segments(name)
	if err != nil {
		return nil, "", err
	}
	if len(parts) == 0 {
		return nil, "", fs.ErrExist
	}
	parent = d.root
	for _, part := range parts[:len(parts)-1] {
		if parent = parent.children[fold(part)]; parent == nil || !parent.IsDir() {
			return nil, "", fs.ErrNotExist
		}
	}
	return parent, parts[len(parts)-1], nil
}

func (d *disk) find(name string) (*node, error) {
	parts, err := segments(name)
	if err != nil {
		return nil, err
	}
	found := d.root
	for _, part := range parts {
		if found = found.children[fold(part)]; found == nil {
			return nil, fs.ErrNotExist
		}
	}
	return found, nil
}

func (d *disk) findFile(name string) (*node, error) {
	found, err := d.find(name)
	if err == nil && found.IsDir() {
		return nil, errIsDirectory
	}
	return found, err
}

// touch finds or makes a file in a directory that exists.
func (d *disk) touch(name string) (*node, error) {
	parent, base, err := d.locate(name)
	if err != nil {
		return nil, err
	}
	if parent.children[fold(base)] == nil {
		parent.add(base, nil)
	}
	return d.findFile(name)
}

func (d *disk) mkdir(name string) (*node, error) {
	parent, base, err := d.locate(name)
	if err != nil {
		return nil, err
	}
	if parent.children[fold(base)] != nil {
		return nil, fs.ErrExist
	}
	return parent.add(base, map[string]*node{}), nil
}

func (d *disk) mkdirAll(name string) (*node, error) {
	parts, err := segments(name)
	if err != nil {
		return nil, err
	}
	directory := d.root
	for _, part := range parts {
		next := directory.children[fold(part)]
		if next == nil {
			next = directory.add(part, map[string]*node{})
		}
		if directory = next; !directory.IsDir() {
			return nil, fs.ErrExist
		}
	}
	return directory, nil
}

func (d *disk) write(file *node, data []byte, offset int64) error {
	growth := max(0, offset+int64(len(data))-file.content.size)
	if growth > d.free {
		return agent.ErrDiskFull
	}
	d.free -= growth
	if offset < file.content.size {
		file.exposure = nil
	}
	file.content.writeAt(data, offset)
	file.modified, file.program = time.Now(), nil
	return nil
}

func (d *disk) truncate(file *node) {
	d.free += file.content.size
	file.content, file.modified, file.program, file.exposure = content{}, time.Now(), nil, nil
}

func (d *disk) remove(name string) error {
	doomed, err := d.find(name)
	switch {
	case err != nil:
		return err
	case len(doomed.children) > 0 || doomed == d.root:
		return errNotEmpty
	case doomed.opened+doomed.running > 0:
		return ErrInUse
	}
	d.truncate(doomed)
	delete(doomed.parent.children, fold(doomed.name))
	return nil
}

func (d *disk) rename(from, to string, replace bool) error {
	moved, err := d.find(from)
	if err != nil {
		return err
	}
	parent, base, err := d.locate(to)
	if err != nil {
		return err
	}
	held := false
	moved.walk(func(n *node) {
		// A running executable can be renamed, but not the directory that it is in.
		held = held || n.opened > 0 || n == parent || (n != moved && n.running > 0)
	})
	if held {
		return ErrInUse
	}
	if target := parent.children[fold(base)]; target != nil && target != moved {
		if !replace || target.IsDir() {
			return fs.ErrExist
		}
		if err := d.remove(to); err != nil {
			return err
		}
	}
	delete(moved.parent.children, fold(moved.name))
	moved.parent, moved.name, parent.children[fold(base)] = parent, base, moved
	return nil
}
