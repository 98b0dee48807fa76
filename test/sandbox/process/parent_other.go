//go:build !linux

package process

import "syscall"

// tiedToParent lets the tree compile for other systems. The sandbox itself runs only on Linux.
func tiedToParent() *syscall.SysProcAttr { return nil }
