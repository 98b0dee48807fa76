package agent

import (
	"errors"
	"io"

	"github.com/winch-operator/winch/internal/hostspec"
)

// rotatedSuffix names the one older copy of a log.
const rotatedSuffix = ".1"

// rotateLogs fails no pass: a node whose log is too long is still of use.
func (p *pass) rotateLogs() {
	for _, log := range p.core.Logs {
		if err := p.rotate(log); err != nil {
			p.log.Error(err, "could not rotate a log", "path", log.Path)
		}
	}
}

// rotate copies the log and empties it in place, because Windows renames no file that its program holds open.
// The program appends, so it goes on at the new end.
func (d disk) rotate(log hostspec.Log) error {
	info, err := d.files.Stat(log.Path)
	if err != nil || info.Size() <= log.MaxBytes {
		return ignoreAbsent(err)
	}
	// A log from before the bound can be any size. On a full disk, room matters more than the copy.
	err = d.copyFrom(log.Path+rotatedSuffix, log.Path, max(info.Size()-2*log.MaxBytes, 0))
	if err != nil && !errors.Is(err, ErrDiskFull) {
		return err
	}
	emptied, err := d.files.Create(log.Path)
	if err != nil {
		return err
	}
	return emptied.Close()
}

func (d disk) copyFrom(to, from string, offset int64) error {
	source, err := d.files.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if _, err := io.CopyN(io.Discard, source, offset); err != nil {
		return err
	}
	_, err = d.write(to, source, "")
	return err
}
