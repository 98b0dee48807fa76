package simhost

// FileOp is what a program that watches a directory is told.
type FileOp string

// What can happen in a directory. A file that is moved in from another one is only created.
const (
	WatchBegan FileOp = "WatchBegan"
	Created    FileOp = "Created"
	Written    FileOp = "Written"
	Renamed    FileOp = "Renamed"
	Removed    FileOp = "Removed"
)

// Watcher hears of an event, and of the directory's files as they are at that instant, by name.
// It must not use the host.
type Watcher func(op FileOp, files map[string][]byte)

type watch struct {
	process   *Process
	directory *node
	watcher   Watcher
}

// Watch tells of a directory at once, and at each event in it while the process lives.
// As on Windows, it hears nothing from a directory that is deleted and made again.
func (p *Process) Watch(directory string, watcher Watcher) error {
	return p.onPath("watch", directory, func(h *Host) error {
		found, err := h.disk.find(directory)
		if err == nil {
			w := watch{p, found, watcher}
			h.boot.watches = append(h.boot.watches, w)
			w.tell(WatchBegan)
		}
		return err
	})
}

func (w watch) tell(op FileOp) {
	files := map[string][]byte{}
	for _, child := range w.directory.children {
		files[child.name] = child.content.bytes()
	}
	w.watcher(op, files)
}

func (h *Host) tellWatchers(event Event) {
	if h.boot == nil {
		return
	}
	for _, w := range h.boot.watches {
		holds := func(path string) bool {
			directory, _, _ := h.disk.locate(path)
			return directory == w.directory
		}
		switch event.Kind {
		case FileWritten, FileUploaded:
			if holds(event.Subject) {
				w.tell(Written)
			}
		case FileRemoved:
			if holds(event.Subject) {
				w.tell(Removed)
			}
		case FileRenamed:
			switch from, to := holds(event.Detail), holds(event.Subject); {
			case from && to:
				w.tell(Renamed)
			case from:
				w.tell(Removed)
			case to:
				w.tell(Created)
			}
		}
	}
}
