//go:build ignore

// This file is linked into the Windows programs that need shims to run under Wine. See .ci/real.mk.
package main

import (
	"encoding/binary"
	"reflect"
	"unsafe"

	"golang.org/x/sys/windows"
)

// replace makes every call of a function a call of its shim, which must not be a closure. It overwrites the function's
// first instruction, so the programs' sources stay as they are, and a change to a shim costs no more than a link.
// The programs are compiled without inlining, which would go round it.
func replace[F any](function, shim F) {
	entry := reflect.ValueOf(function).UnsafePointer()
	const jump, length = 0xe9, 5
	distance := reflect.ValueOf(shim).Pointer() - uintptr(entry) - length
	if err := windows.VirtualProtect(uintptr(entry), length, windows.PAGE_EXECUTE_READWRITE, new(uint32)); err != nil {
		panic(err)
	}
	copy(unsafe.Slice((*byte)(entry), length), binary.LittleEndian.AppendUint32([]byte{jump}, uint32(distance)))
}
