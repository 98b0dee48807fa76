//go:build windows

package winsys

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/winch-operator/winch/internal/agent"
)

var (
	wevtapi                  = windows.NewLazySystemDLL("wevtapi.dll")
	evtQuery                 = wevtapi.NewProc("EvtQuery")
	evtNext                  = wevtapi.NewProc("EvtNext")
	evtRender                = wevtapi.NewProc("EvtRender")
	evtOpenPublisherMetadata = wevtapi.NewProc("EvtOpenPublisherMetadata")
	evtFormatMessage         = wevtapi.NewProc("EvtFormatMessage")
	evtClose                 = wevtapi.NewProc("EvtClose")
)

// From winevt.h.
const (
	evtQueryChannelPath      = 0x1
	evtQueryReverseDirection = 0x200
	evtRenderEventXML        = 1
	evtFormatMessageEvent    = 1
)

const (
	eventPatienceMilliseconds = 10_000
	// firstEventBuffer counts UTF-16 units, and holds nearly any event.
	firstEventBuffer = 4096
)

// evtHandle is a query, an event or a publisher.
type evtHandle uintptr

func (h evtHandle) close() {
	if h != 0 {
		_, _, _ = evtClose.Call(uintptr(h))
	}
}

func (system) Events(channel string, each func(agent.Event) bool) error {
	// A query may be used only by the thread that made it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	query, err := queryNewestFirst(channel)
	if err != nil {
		return err
	}
	defer query.close()
	known := publishers{}
	defer known.close()
	for {
		var handle evtHandle
		var count uint32
		ok, _, err := evtNext.Call(uintptr(query), 1, uintptr(unsafe.Pointer(&handle)), eventPatienceMilliseconds, 0, uintptr(unsafe.Pointer(&count)))
		if ok == 0 && errors.Is(err, windows.ERROR_NO_MORE_ITEMS) {
			return nil
		}
		if ok == 0 {
			return callFailed(evtNext, err)
		}
		event, err := known.describe(handle)
		if handle.close(); err != nil || !each(event) {
			return err
		}
	}
}

func queryNewestFirst(channel string) (evtHandle, error) {
	path, err := windows.UTF16PtrFromString(channel)
	// Calling a function that cannot be found would panic.
	for _, function := range []*windows.LazyProc{evtQuery, evtNext, evtRender, evtOpenPublisherMetadata, evtFormatMessage, evtClose} {
		if err == nil {
			err = function.Find()
		}
	}
	if err != nil {
		return 0, err
	}
	query, _, err := evtQuery.Call(0, uintptr(unsafe.Pointer(path)), 0, evtQueryChannelPath|evtQueryReverseDirection)
	if query == 0 {
		return 0, callFailed(evtQuery, err)
	}
	return evtHandle(query), nil
}

func callFailed(function *windows.LazyProc, err error) error {
	if errors.Is(err, windows.ERROR_SUCCESS) {
		return fmt.Errorf("%s failed and gave no reason", function.Name)
	}
	return fmt.Errorf("%s: %w", function.Name, err)
}

// publishers hold the sentences of their events. One that is not installed has a zero handle.
type publishers map[string]evtHandle

func (p publishers) close() {
	for _, publisher := range p {
		publisher.close()
	}
}

func (p publishers) open(name string) evtHandle {
	if _, tried := p[name]; !tried {
		if id, err := windows.UTF16PtrFromString(name); err == nil {
			publisher, _, _ := evtOpenPublisherMetadata.Call(0, uintptr(unsafe.Pointer(id)), 0, 0, 0)
			p[name] = evtHandle(publisher)
		}
	}
	return p[name]
}

// describe leaves an event with its bare values if its publisher has no sentence for it.
func (p publishers) describe(handle evtHandle) (agent.Event, error) {
	// EvtRender counts bytes, and EvtFormatMessage characters.
	xml, err := fillText(evtRender, func(buffer []uint16) (ok uintptr, needed uint32, err error) {
		var properties uint32
		ok, _, err = evtRender.Call(0, uintptr(handle), evtRenderEventXML, uintptr(2*len(buffer)), uintptr(unsafe.Pointer(&buffer[0])),
			uintptr(unsafe.Pointer(&needed)), uintptr(unsafe.Pointer(&properties)))
		return ok, needed / 2, err
	})
	if err != nil {
		return agent.Event{}, err
	}
	event, err := agent.ParseEvent(xml)
	if err != nil {
		// One damaged event must not hide those before it.
		event.Message = xml
	}
	if publisher := p.open(event.Provider); publisher != 0 {
		message, err := fillText(evtFormatMessage, func(buffer []uint16) (ok uintptr, needed uint32, err error) {
			ok, _, err = evtFormatMessage.Call(uintptr(publisher), uintptr(handle), 0, 0, 0, evtFormatMessageEvent,
				uintptr(len(buffer)), uintptr(unsafe.Pointer(&buffer[0])), uintptr(unsafe.Pointer(&needed)))
			return ok, needed, err
		})
		if err == nil && message != "" {
			event.Message = message
		}
	}
	return event, nil
}

// fillText calls a function that fills a buffer, and once more if it says that it needs a larger one.
func fillText(function *windows.LazyProc, call func(buffer []uint16) (ok uintptr, needed uint32, err error)) (string, error) {
	buffer := make([]uint16, firstEventBuffer)
	ok, needed, err := call(buffer)
	if ok == 0 && errors.Is(err, windows.ERROR_INSUFFICIENT_BUFFER) {
		buffer = make([]uint16, needed+1)
		ok, _, err = call(buffer)
	}
	if ok == 0 {
		return "", callFailed(function, err)
	}
	return windows.UTF16ToString(buffer), nil
}
