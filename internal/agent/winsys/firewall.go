//go:build windows

package winsys

import (
	"context"
	"fmt"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

// OpenPort replaces the rule, because adding one never checks for another of the same name.
func (s system) OpenPort(ctx context.Context, port hostspec.Port) error {
	if err := s.ClosePort(ctx, port); err != nil {
		return err
	}
	return changeRule(ctx, "add", port.Rule,
		"dir=in", "action=allow", "protocol=TCP", fmt.Sprint("localport=", port.Number), "profile=any", "edge=yes")
}

// ClosePort asks first, because a deletion that matches nothing has the same exit code as one that failed.
func (system) ClosePort(ctx context.Context, port hostspec.Port) error {
	if code, err := netshRule(ctx, "show", port.Rule); code != 0 || err != nil {
		return err
	}
	return changeRule(ctx, "delete", port.Rule)
}

func changeRule(ctx context.Context, verb, rule string, settings ...string) error {
	code, err := netshRule(ctx, verb, rule, settings...)
	if code != 0 {
		return fmt.Errorf("%s firewall rule %s: netsh exited with %d; check that the service mpssvc runs", verb, rule, code)
	}
	return err
}

func netshRule(ctx context.Context, verb, rule string, settings ...string) (uint32, error) {
	// To netsh, "all" means every rule on the host.
	if rule == "" || strings.EqualFold(rule, "all") || strings.Contains(rule, `"`) {
		return 0, fmt.Errorf("%q cannot name a firewall rule", rule)
	}
	return runTool(ctx, "netsh.exe", append([]string{"advfirewall", "firewall", verb, "rule", "name=" + rule}, settings...)...)
}
