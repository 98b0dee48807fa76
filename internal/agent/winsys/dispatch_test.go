//go:build windows

package winsys

import (
	"maps"
	"slices"
	"sync"
	"unsafe"

	"github.com/go-ole/go-ole"
	"golang.org/x/sys/windows"
)

// members are those of a stand-in COM object. Each is a value, or a method of type call. A put replaces the value.
type members map[string]any

type call func(arguments []any) any

// raise, as a member's value, is an exception with that HRESULT.
type raise uint32

// standIn is a COM object that answers through IDispatch, as Windows Update's do.
type standIn struct {
	vtable  *ole.IDispatchVtbl
	members members
	names   []string
}

var (
	// standIns keeps them from the collector, which cannot see the references that COM holds.
	standIns []*standIn
	// asked has the name of every member that was looked up.
	asked = map[string]bool{}
)

func (m members) object() *ole.IDispatch {
	object := &standIn{vtable: dispatchTable(), members: m, names: slices.Sorted(maps.Keys(m))}
	standIns = append(standIns, object)
	return (*ole.IDispatch)(unsafe.Pointer(object))
}

func collectionOf(items ...members) members {
	return members{"Count": len(items), "Item": call(func(arguments []any) any { return items[arguments[0].(int32)] })}
}

type dispatchParameters struct {
	arguments *ole.VARIANT
	_         uintptr
	count, _  uint32
}

type exceptionInfo struct {
	_    [7]uintptr
	code uint32
}

var vtable ole.IDispatchVtbl

var vtableOnce sync.Once

func dispatchTable() *ole.IDispatchVtbl {
	vtableOnce.Do(func() {
		counted := windows.NewCallback(func(*standIn) uintptr { return 1 })
		vtable.AddRef, vtable.Release = counted, counted
		vtable.GetIDsOfNames, vtable.Invoke = windows.NewCallback((*standIn).lookUp), windows.NewCallback((*standIn).invoke)
	})
	return &vtable
}

func (s *standIn) lookUp(_ uintptr, name **uint16, _, _ uintptr, id *int32) uintptr {
	const unknownName = 0x80020006
	member := windows.UTF16PtrToString(*name)
	asked[member] = true
	if *id = int32(slices.Index(s.names, member)); *id < 0 {
		return unknownName
	}
	return 0
}

func (s *standIn) invoke(id, _, _, kind uintptr, parameters *dispatchParameters, result *ole.VARIANT, exception *exceptionInfo, _ uintptr) uintptr {
	const exceptionOccurred = 0x80020009
	name := s.names[int32(id)]
	var arguments []any
	for _, argument := range slices.Backward(unsafe.Slice(parameters.arguments, parameters.count)) {
		value := argument.Value()
		if object, ok := value.(*ole.IDispatch); ok {
			value = (*standIn)(unsafe.Pointer(object)).members
		}
		arguments = append(arguments, value)
	}
	if int16(kind) == ole.DISPATCH_PROPERTYPUT {
		s.members[name] = arguments[0]
		return 0
	}
	value := s.members[name]
	if method, ok := value.(call); ok {
		value = method(arguments)
	}
	// Windows leaves rubbish in the bytes of a variant that its type does not fill.
	const rubbish = 0x5a5a << 32
	switch value := value.(type) {
	case raise:
		exception.code = uint32(value)
		return exceptionOccurred
	case members:
		*result = ole.NewVariant(ole.VT_DISPATCH, int64(uintptr(unsafe.Pointer(value.object()))))
	case string:
		*result = ole.NewVariant(ole.VT_BSTR, int64(uintptr(unsafe.Pointer(ole.SysAllocString(value)))))
	case int:
		*result = ole.NewVariant(ole.VT_I4, rubbish|int64(uint32(value)))
	case bool:
		*result = ole.NewVariant(ole.VT_BOOL, rubbish|map[bool]int64{true: 0xffff}[value])
	}
	return 0
}

// growStack is for a goroutine that will call a stand-in. The caller passes addresses on its stack, which must not move
// as the stand-in's own Go code runs there. The collector would shrink it again, so that must be off.
//
//go:noinline
func growStack() byte {
	var room [100 << 10]byte
	for i := range room {
		room[i] = byte(i)
	}
	return room[len(standIns)%len(room)]
}
