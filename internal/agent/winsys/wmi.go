//go:build windows

package winsys

import (
	"context"
	"fmt"
	"runtime"

	"github.com/go-ole/go-ole"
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
		result <- automate(c.execute)
	}()
	select {
	case err := <-result:
		if err != nil {
			return fmt.Errorf("WMI %w", err)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c wmiCall) execute(steps *automation) error {
	locator := steps.create("WbemScripting.SWbemLocator")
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
	return nil
}
