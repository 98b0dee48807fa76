package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
)

func TestPatching(t *testing.T) {
	w := newWorld(t, sandbox.Options{BYOH: 1})
	hosts := w.joinFleet(0)
	listed := hosts[0]

	w.step("a host reports its patch level, and a restart that is pending is only shown", func(w world) {
		require.Regexp(w.t, `2022 +20348\.2700 +\d{4}-\d\d-\d\d +no `, w.winch("status -o wide"))
		seen := w.witness()
		listed.PendRestart()
		w.winch("pause " + listed.IP())
		w.awaitHost(listed, "Ready", "Paused")
		w.winch("resume " + listed.IP())
		w.awaitOutput("describe "+listed.IP(), `Restart: +pending`)
		seen.requireUndisturbed()
	})
	w.requireNoErrorLogged()
}
