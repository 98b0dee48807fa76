package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// headBytes of a log take in the time of its first line.
const headBytes = 128

// fileFeed is a log of one or more files, each with its older copies.
type fileFeed struct {
	*reader
	paths []string
	read  map[string]position
}

// position is how far a file has been read. The file is known by its first bytes, since some logs are rotated by a
// rename and others by a copy.
type position struct {
	head   []byte
	offset int64
}

func (f *fileFeed) recent() (lines []string, note string, err error) {
	var each [][]string
	for _, path := range f.paths {
		lines, cut, err := f.recentOf(path, hostspec.MaxLogBytes/int64(len(f.paths)))
		if err != nil {
			return nil, "", err
		}
		if each = append(each, lines); cut {
			note = fmt.Sprintf("older lines are left out: only the last %d MiB of a log are read", hostspec.MaxLogBytes>>20)
		}
	}
	if lines = mergeByTime(each, f.facts.Now); f.enough(len(lines)) {
		lines = lines[len(lines)-f.query.Tail:]
	}
	if len(lines) == 0 && !slices.ContainsFunc(f.paths, f.exists) {
		note = "nothing is logged yet: there is no " + f.paths[0]
	}
	return lines, note, nil
}

// recentOf goes back through a file and its older copies until the query is met, or else says that room ran out.
func (f *fileFeed) recentOf(path string, room int64) (lines []string, cut bool, err error) {
	for _, name := range append([]string{path}, f.olderCopies(path)...) {
		data, end, err := f.readPart(name, func(size int64) int64 { return max(size-room, 0) }, room)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, false, err
		}
		room -= int64(len(data))
		cut = end.offset > int64(len(data))
		if name == path && f.query.Follow {
			data, f.read[path] = finishedLines(data, end)
		}
		if cut {
			// Half a line could hold half a secret, which nothing would recognise.
			_, data, _ = bytes.Cut(data, []byte("\n"))
		}
		lines = append(splitLines(data), lines...)
		if young := f.youngLines(lines); len(young) < len(lines) || f.enough(len(lines)) {
			return young, false, nil
		}
		if cut {
			break
		}
	}
	return lines, cut, nil
}

// youngLines drops the lines that are too old for the query. One with no time goes with the line before it.
func (f *fileFeed) youngLines(lines []string) []string {
	if f.query.Since == 0 {
		return lines
	}
	first := len(lines)
	for i, line := range slices.Backward(lines) {
		if at, stamped := lineTime(line, f.facts.Now); stamped && f.tooOld(at) {
			return lines[first:]
		} else if stamped {
			first = i
		}
	}
	return lines
}

func (f *fileFeed) added() ([]string, error) {
	var each [][]string
	for _, path := range f.paths {
		lines, err := f.addedTo(path)
		if ignoreAbsent(err) != nil {
			return nil, err
		}
		each = append(each, lines)
	}
	return mergeByTime(each, f.facts.Now), nil
}

func (f *fileFeed) addedTo(path string) (lines []string, err error) {
	last := f.read[path]
	data, end, same, err := f.readOn(path, last)
	if err == nil && !same {
		// The log was rotated. What was written just before is in the older copy.
		for _, name := range f.olderCopies(path) {
			if rest, _, same, _ := f.readOn(name, last); same {
				lines = splitLines(rest)
				break
			}
		}
		data, end, _, err = f.readOn(path, position{})
	}
	if err != nil {
		return nil, err
	}
	data, f.read[path] = finishedLines(data, end)
	return append(lines, splitLines(data)...), nil
}

// readOn reads from a position, and reports whether the file is still the one that the position is in.
func (f *fileFeed) readOn(path string, from position) (data []byte, end position, same bool, err error) {
	data, end, err = f.readPart(path, func(size int64) int64 { return min(from.offset, size) }, hostspec.MaxLogBytes)
	return data, end, err == nil && end.offset >= from.offset && bytes.HasPrefix(end.head, from.head), err
}

// readPart reads at most so many bytes, from an offset that may depend on the file's size.
func (f *fileFeed) readPart(path string, offset func(size int64) int64, most int64) (data []byte, end position, err error) {
	file, err := f.sys.Open(path)
	if err != nil {
		return nil, end, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, end, err
	}
	start := offset(size)
	if end.head, err = readAt(file, 0, min(size, headBytes)); err != nil {
		return nil, end, err
	}
	data, err = readAt(file, start, min(size-start, most))
	end.offset = start + int64(len(data))
	return data, end, err
}

// readAt gives fewer bytes of a file that has just been emptied.
func readAt(file io.ReadSeeker, offset, length int64) ([]byte, error) {
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	data := make([]byte, length)
	n, err := io.ReadFull(file, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return data[:n], err
}

// finishedLines leaves for the next read a line that is still being written, unless it fills a whole read.
func finishedLines(data []byte, end position) ([]byte, position) {
	unfinished := len(data) - (bytes.LastIndexByte(data, '\n') + 1)
	if unfinished == hostspec.MaxLogBytes {
		return data, end
	}
	end.offset -= int64(unfinished)
	return data[:len(data)-unfinished], end
}

func splitLines(data []byte) (lines []string) {
	for line := range strings.Lines(string(data)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

// olderEnding follows the log's name in an older copy: a time, from the log runner or lumberjack, or the agent's own suffix.
var olderEnding = regexp.MustCompile(`^(-\d[\dT.-]+\.log|\.log` + regexp.QuoteMeta(rotatedSuffix) + `)$`)

// olderCopies lists what rotation has left of a log, newest first.
func (f *fileFeed) olderCopies(path string) (paths []string) {
	changed := map[string]time.Time{}
	for _, name := range f.list(parent(path)) {
		if ending, ours := strings.CutPrefix(name, strings.TrimSuffix(base(path), ".log")); ours && olderEnding.MatchString(ending) {
			older := join(parent(path), name)
			if info, err := f.sys.Stat(older); err == nil {
				paths, changed[older] = append(paths, older), info.ModTime()
			}
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(changed[b].Compare(changed[a]), strings.Compare(b, a)) })
	return paths
}
