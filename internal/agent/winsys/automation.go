//go:build windows

package winsys

import (
	"errors"
	"fmt"

	"github.com/go-ole/go-ole"
	"github.com/go-ole/go-ole/oleutil"
)

// automation is a chain of COM calls. It skips every call after the first failure, and owns all results.
type automation struct {
	results []*ole.VARIANT
	objects []*ole.IDispatch
	err     error
}

// automate runs a chain on the caller's thread, to which its goroutine must be locked.
func automate(chain func(*automation) error) error {
	if err := ole.CoInitializeEx(0, ole.COINIT_MULTITHREADED); err != nil {
		return err
	}
	defer ole.CoUninitialize()
	var steps automation
	defer steps.release()
	// Whatever the chain made of a failed call's empty result is not the cause.
	if err := chain(&steps); steps.err == nil {
		return err
	}
	return steps.err
}

func (a *automation) create(class string) *ole.IDispatch {
	if a.err != nil {
		return nil
	}
	unknown, err := oleutil.CreateObject(class)
	if err != nil {
		a.err = &comError{class, err}
		return nil
	}
	defer unknown.Release()
	object, err := unknown.QueryInterface(ole.IID_IDispatch)
	if err != nil {
		a.err = &comError{class, err}
		return nil
	}
	a.objects = append(a.objects, object)
	return object
}

func (a *automation) invoke(target *ole.IDispatch, kind int16, name string, arguments ...any) *ole.VARIANT {
	if a.err == nil && target == nil {
		a.err = fmt.Errorf("there is no object to ask for %s", name)
	}
	if a.err != nil {
		return &ole.VARIANT{}
	}
	result, err := target.InvokeWithOptionalArgs(name, kind, arguments)
	if err != nil {
		a.err = &comError{name, err}
		return &ole.VARIANT{}
	}
	a.results = append(a.results, result)
	return result
}

func (a *automation) object(target *ole.IDispatch, kind int16, name string, arguments ...any) *ole.IDispatch {
	return a.invoke(target, kind, name, arguments...).ToIDispatch()
}

func (a *automation) get(target *ole.IDispatch, property string) *ole.VARIANT {
	return a.invoke(target, ole.DISPATCH_PROPERTYGET, property)
}

func (a *automation) put(target *ole.IDispatch, property string, value any) {
	a.invoke(target, ole.DISPATCH_PROPERTYPUT, property, value)
}

// number and flag read no more of a variant than its type fills.
func (a *automation) number(target *ole.IDispatch, property string) int32 {
	return int32(a.get(target, property).Val)
}

func (a *automation) flag(target *ole.IDispatch, property string) bool {
	return int16(a.get(target, property).Val) != 0
}

func (a *automation) items(collection *ole.IDispatch) (items []*ole.IDispatch) {
	for i := range a.number(collection, "Count") {
		items = append(items, a.object(collection, ole.DISPATCH_PROPERTYGET, "Item", i))
	}
	return items
}

func (a *automation) release() {
	for _, result := range a.results {
		_ = result.Clear()
	}
	for _, object := range a.objects {
		object.Release()
	}
}

// comError is a failed call.
type comError struct {
	member string
	err    error
}

func (e *comError) Error() string { return e.member + ": " + e.err.Error() }

// code is the member's own HRESULT. The call itself only says that an exception occurred.
func (e *comError) code() uint32 {
	failure, isOLE := errors.AsType[*ole.OleError](e.err)
	if !isOLE {
		return ole.E_FAIL
	}
	if exception, raised := errors.AsType[ole.EXCEPINFO](failure.SubError()); raised && exception.SCODE() != 0 {
		return exception.SCODE()
	}
	return uint32(failure.Code())
}
