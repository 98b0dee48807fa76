//go:build !linux

package wine

import "syscall"

// These let the sandbox compile on other systems, where Install fails for want of Linux's tools.

func newMachine() *syscall.SysProcAttr { return nil }

func newNetwork() *syscall.SysProcAttr { return nil }

func newGroup() *syscall.SysProcAttr { return nil }
