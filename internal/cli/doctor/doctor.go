// Package doctor checks, from outside the operator, everything that Winch needs. It writes nothing.
package doctor

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
)

// Level is how a check came out.
type Level string

// Only Fail stands in Winch's way.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "FAIL"
)

// Result is one thing that a check found. Any but an OK one has a fix.
type Result struct {
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// exam is what the checks share.
type exam struct {
	client.Client
	inventory.Inventory
	namespace, serverVersion string
	installed                bool
	// inventoryErr says why the inventory is empty, if it could not be read.
	inventoryErr error

	check   string
	results []Result
}

// Examine runs every check. One that cannot be made fails, and does not stop the rest.
func Examine(ctx context.Context, c client.Client, namespace, serverVersion string) []Result {
	e := &exam{Client: c, namespace: namespace, serverVersion: serverVersion}
	for _, check := range []struct {
		name string
		run  func(context.Context) error
		// needsWinch marks a check of what the operator itself does.
		needsWinch bool
	}{
		{"cluster", e.cluster, false},
		{"operator", e.operator, false},
		{"key", e.key, false},
		{"user-data", e.userData, true},
		{"payload", e.ofInventory(e.payload), true},
		{"webhooks", e.webhooks, true},
		{"machinesets", e.machineSets, false},
		{"list", e.list, false},
		{"hosts", e.ofInventory(e.hosts), true},
		{"versions", e.ofInventory(e.versions), true},
		{"health-checks", e.healthChecks, false},
		{"monitoring", e.monitoring, true},
	} {
		if check.needsWinch && !e.installed {
			continue
		}
		e.check = check.name
		switch err := check.run(ctx); {
		case meta.IsNoMatchError(err):
			e.report(Fail, err.Error(), "Use an OpenShift 4 cluster that has the MachineAPI capability.")
		case apierrors.IsForbidden(err):
			e.report(Fail, "Cannot check: "+err.Error(), "Log in as a cluster administrator.")
		case err != nil:
			e.report(Fail, "Cannot check: "+err.Error(), "See that the API server is healthy, and try again.")
		}
	}
	return e.results
}

func (e *exam) report(level Level, message, fix string) {
	e.results = append(e.results, Result{Check: e.check, Level: level, Message: message, Fix: fix})
}

// otherwise passes the check unless it has already reported something.
func (e *exam) otherwise(format string, args ...any) {
	if n := len(e.results); n == 0 || e.results[n-1].Check != e.check {
		e.report(OK, fmt.Sprintf(format, args...), "")
	}
}

// find reads an object in Winch's namespace, if it exists.
func (e *exam) find(ctx context.Context, name string, object client.Object) (found bool, err error) {
	err = e.Get(ctx, client.ObjectKey{Namespace: e.namespace, Name: name}, object)
	return err == nil, client.IgnoreNotFound(err)
}

// load finds out whether Winch is installed, and what it has stored.
func (e *exam) load(ctx context.Context) (err error) {
	if e.installed, err = e.find(ctx, names.Operator, &appsv1.Deployment{}); err == nil {
		e.Inventory, err = inventory.Read(ctx, e.Client, e.namespace)
	}
	e.inventoryErr = err
	return err
}

// ofInventory makes a check of one that reads only the inventory, which would pass if that were unread.
func (e *exam) ofInventory(check func()) func(context.Context) error {
	return func(context.Context) error {
		if e.inventoryErr == nil {
			check()
		}
		return e.inventoryErr
	}
}
