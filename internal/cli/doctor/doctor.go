// Package doctor checks, from outside the operator, everything that Winch needs. It writes nothing.
package doctor

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/reason"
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

// checker is what the checks share.
type checker struct {
	client.Client
	inventory.Inventory
	namespace, serverVersion string
	installed, running       bool
	// inventoryErr says why the inventory is empty, if it could not be read.
	inventoryErr error
	now          func() time.Time
	// explained names the check that has reported the cause behind a reason.
	explained map[reason.Reason]string

	check   string
	results []Result
}

// Run makes every check. One that cannot be made fails, and does not stop the rest. now gives the cluster's time.
func Run(ctx context.Context, api client.Client, namespace, serverVersion string, now func() time.Time) []Result {
	c := &checker{Client: api, namespace: namespace, serverVersion: serverVersion, now: now, explained: map[reason.Reason]string{}}
	for _, check := range []struct {
		name string
		run  func(context.Context) error
		// needsWinch marks a check of what the operator itself does.
		needsWinch bool
	}{
		{"cluster", c.cluster, false},
		{"release", c.release, false},
		{"operator", c.operator, false},
		{"fips", c.fips, false},
		{"key", c.key, false},
		{"user-data", c.userData, true},
		{"payload", c.ofInventory(c.payload), true},
		{"webhooks", c.webhooks, true},
		{"machinesets", c.machineSets, false},
		{"cluster-api", c.clusterAPI, false},
		{"list", c.list, false},
		{"pools", c.pools, true},
		{"placement", c.placement, false},
		{"images", c.images, false},
		{"nodes", c.ofInventory(c.nodes), true},
		{"hosts", c.ofInventory(c.hosts), true},
		{"versions", c.ofInventory(c.versions), true},
		{"health-checks", c.healthChecks, false},
		{"monitoring", c.monitoring, true},
	} {
		if check.needsWinch && !c.installed {
			continue
		}
		c.check = check.name
		switch err := check.run(ctx); {
		case meta.IsNoMatchError(err):
			c.report(Fail, err.Error(), "Use an OpenShift 4 cluster that has the MachineAPI capability.")
		case apierrors.IsForbidden(err):
			c.report(Fail, "Cannot check: "+err.Error(), "Log in as a cluster administrator.")
		case err != nil:
			c.report(Fail, "Cannot check: "+err.Error(), "See that the API server is healthy, and try again.")
		}
	}
	return c.results
}

func (c *checker) report(level Level, message, fix string) {
	c.results = append(c.results, Result{Check: c.check, Level: level, Message: message, Fix: fix})
}

// reportCause reports what hosts show as one of these reasons, so that the check of the hosts does not repeat it.
func (c *checker) reportCause(level Level, message, fix string, reasons ...reason.Reason) {
	c.report(level, message, fix)
	for _, why := range reasons {
		c.explained[why] = c.check
	}
}

// pass reports OK, unless the check has already reported something.
func (c *checker) pass(format string, args ...any) {
	if n := len(c.results); n == 0 || c.results[n-1].Check != c.check {
		c.report(OK, fmt.Sprintf(format, args...), "")
	}
}

// find reads an object in Winch's namespace, if it exists.
func (c *checker) find(ctx context.Context, name string, object client.Object) (found bool, err error) {
	err = c.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: name}, object)
	return err == nil, client.IgnoreNotFound(err)
}

// ofInventory makes a check of one that reads only the inventory, which would pass if that were unread.
func (c *checker) ofInventory(check func()) func(context.Context) error {
	return func(context.Context) error {
		if c.inventoryErr == nil {
			check()
		}
		return c.inventoryErr
	}
}
