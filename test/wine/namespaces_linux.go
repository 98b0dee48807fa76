package wine

import (
	"os"
	"syscall"
)

// newMachine gives a process mounts, a host name and process IDs of its own.
func newMachine() *syscall.SysProcAttr {
	attributes := asRoot(syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWPID)
	attributes.Setpgid = true
	return attributes
}

// newNetwork gives a process a network with no way out, and has it killed when the thread that started it ends.
func newNetwork() *syscall.SysProcAttr {
	attributes := asRoot(syscall.CLONE_NEWNET)
	attributes.Pdeathsig = syscall.SIGKILL
	return attributes
}

// asRoot starts a process in new namespaces, where it is root. That takes no privilege.
func asRoot(namespaces uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | namespaces,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
}

// newGroup spares a process the terminal's Ctrl-C.
func newGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
