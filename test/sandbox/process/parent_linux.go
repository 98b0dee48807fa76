package process

import "syscall"

// tiedToParent has the kernel kill the child with its parent. Its own process group spares it the terminal's Ctrl-C,
// so the parent chooses the order in which things stop.
func tiedToParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
