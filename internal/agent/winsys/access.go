//go:build windows

package winsys

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"unsafe"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// Administrators (BA) own the object, they and LocalSystem (SY) may do anything, and nothing is inherited (P).
// These abbreviations mean the same in every language.
const (
	privateFile = "O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"
	privateKey  = "O:BAD:P(A;CI;KA;;;SY)(A;CI;KA;;;BA)"
)

func attributes(sddl string) (*windows.SecurityAttributes, error) {
	descriptor, err := windows.SecurityDescriptorFromString(sddl)
	return &windows.SecurityAttributes{
		Length:             uint32(unsafe.Sizeof(windows.SecurityAttributes{})),
		SecurityDescriptor: descriptor,
	}, err
}

// enablePrivileges enables those that the process holds. One that policy withholds fails the call that needs it.
func enablePrivileges(names ...string) { _ = winio.EnableProcessPrivileges(names) }

func (system) Mkdir(path string) error {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	private, err := attributes(privateFile)
	if err != nil {
		return err
	}
	if err := windows.CreateDirectory(name, private); err != nil {
		return markDiskFull(&fs.PathError{Op: "mkdir", Path: path, Err: err})
	}
	return nil
}

// Protect also takes over whatever an ordinary user owns below the path. Anyone may create folders in C:\, and an
// owner can always regain access, whatever the parent allows.
func (system) Protect(root string) error {
	enablePrivileges("SeTakeOwnershipPrivilege", winio.SeRestorePrivilege)
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = takeOver(path, entry, path == root)
		}
		if path != root && errors.Is(err, fs.ErrNotExist) {
			return nil // A log was rotated away meanwhile.
		}
		return err
	})
}

func takeOver(path string, entry fs.DirEntry, isRoot bool) error {
	trusted, err := trustedOwner(path)
	switch {
	case err != nil:
		return &fs.PathError{Op: "read the owner of", Path: path, Err: err}
	case !trusted && entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0:
		return fmt.Errorf("%s is a link or junction that no administrator owns: delete it", path)
	case trusted && !isRoot:
		return nil
	}
	if err := restrict(path, windows.SE_FILE_OBJECT, privateFile); err != nil {
		return &fs.PathError{Op: "protect", Path: path, Err: err}
	}
	return nil
}

// trustedOwner looks at a link itself, not at its target.
func trustedOwner(path string) (bool, error) {
	file, err := openItself(path, windows.READ_CONTROL)
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return false, nil // Its owner has shut administrators out.
	}
	if err != nil {
		return false, err
	}
	defer windows.Close(file)
	descriptor, err := windows.GetSecurityInfo(file, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false, err
	}
	owner, _, err := descriptor.Owner()
	return owner != nil &&
		(owner.IsWellKnown(windows.WinBuiltinAdministratorsSid) || owner.IsWellKnown(windows.WinLocalSystemSid)), err
}

func restrict(name string, kind windows.SE_OBJECT_TYPE, sddl string) error {
	descriptor, err := windows.SecurityDescriptorFromString(sddl)
	if err != nil {
		return err
	}
	owner, _, err := descriptor.Owner()
	if err != nil {
		return err
	}
	access, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	// Ownership comes first and alone: it is what grants the right to replace a list that excludes us.
	if err := windows.SetNamedSecurityInfo(name, kind, windows.OWNER_SECURITY_INFORMATION, owner, nil, nil, nil); err != nil {
		return err
	}
	return windows.SetNamedSecurityInfo(name, kind,
		windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, access, nil)
}
