//go:build windows

package winsys

import (
	"context"
	"fmt"
	"runtime"

	"github.com/go-ole/go-ole"
	"github.com/go-ole/go-ole/oleutil"
)

// wmiCall is a static WMI method with one parameter, a string or a list of them.
type wmiCall struct {
	namespace, class, method, parameter string
	value                               any
}

func (c wmiCall) run(ctx context.Context) error {
	result := make(chan error, 1)
	go func() {
		// COM belongs to a thread. This one is never unlocked, so it ends with the call.
		runtime.LockOSThread()
		result <- c.execute()
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c wmiCall) execute() error {
	if err := ole.CoInitializeEx(0, ole.COINIT_MULTITHREADED); err != nil {
		return err
	}
	defer ole.CoUninitialize()
	unknown, err := oleutil.CreateObject("WbemScripting.SWbemLocator")
	if err != nil {
		return err
	}
	defer unknown.Release()
	locator, err := unknown.QueryInterface(ole.IID_IDispatch)
	if err != nil {
		return err
	}
	defer locator.Release()

	var steps automation
	defer steps.release()
	services := steps.object(locator, ole.DISPATCH_METHOD, "ConnectServer", ".", c.namespace)
	class := steps.object(services, ole.DISPATCH_METHOD, "Get", c.class)
	methods := steps.object(class, ole.DISPATCH_PROPERTYGET, "Methods_")
	method := steps.object(methods, ole.DISPATCH_METHOD, "Item", c.method)
	signature := steps.object(method, ole.DISPATCH_PROPERTYGET, "InParameters")
	input := steps.object(signature, ole.DISPATCH_METHOD, "SpawnInstance_")
	steps.invoke(input, ole.DISPATCH_PROPERTYPUT, c.parameter, c.value)
	output := steps.object(services, ole.DISPATCH_METHOD, "ExecMethod", c.class, c.method, input)
	if code := steps.invoke(output, ole.DISPATCH_PROPERTYGET, "ReturnValue"); code.VT == ole.VT_I4 && int32(code.Val) != 0 {
		return fmt.Errorf("%s.%s returned %#x", c.class, c.method, uint32(code.Val))
	}
	return steps.err
}

// automation is a chain of COM calls. It skips every call after the first failure, and owns all results.
type automation struct {
	results []*ole.VARIANT
	err     error
}

func (a *automation) invoke(target *ole.IDispatch, kind int16, name string, arguments ...any) *ole.VARIANT {
	if a.err == nil && target == nil {
		a.err = fmt.Errorf("WMI gave no object to ask for %s", name)
	}
	if a.err != nil {
		return &ole.VARIANT{}
	}
	result, err := target.InvokeWithOptionalArgs(name, kind, arguments)
	if err != nil {
		a.err = fmt.Errorf("WMI %s: %w", name, err)
		return &ole.VARIANT{}
	}
	a.results = append(a.results, result)
	return result
}

func (a *automation) object(target *ole.IDispatch, kind int16, name string, arguments ...any) *ole.IDispatch {
	return a.invoke(target, kind, name, arguments...).ToIDispatch()
}

func (a *automation) release() {
	for _, result := range a.results {
		_ = result.Clear()
	}
}
