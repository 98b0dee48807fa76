package realnode

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/bench/figure"
)

const (
	boots = 3
	// settling outlasts the work that follows a boot. idleTime holds two of the agent's thorough passes.
	settling, idleTime = 20 * time.Second, time.Minute
)

// BenchmarkRealNode compares the agent with a script that starts the same programs. Neither has an operator.
func BenchmarkRealNode(b *testing.B) {
	w := joined(b)
	w.awaitServices()
	w.Operator.Stop()
	w.must(w.Wine.WriteFile(`C:\cni.conf`, []byte(w.read(cniFile))))
	_, err := w.Wine.Run("sc", "create", "script", "binpath=", `C:\windows\system32\standin.exe script C:\cni.conf`)
	w.must(err)

	var script, agent []float64
	for range boots {
		script = append(script, w.secondsToReady("script", "winch-agent"))
		agent = append(agent, w.secondsToReady("winch-agent", "script"))
	}
	figure.Of("Boot to Ready, started by a script", median(script), "s").Show()
	figure.Of("Boot to Ready, started by the agent", median(agent), "s").Show()
	figure.Of("Time that the agent adds to a boot", median(agent)-median(script), "s").AtMost(b, 2)

	time.Sleep(settling)
	before := w.agentCPUSeconds()
	time.Sleep(idleTime)
	figure.Of("CPU of the settled agent", 100*(w.agentCPUSeconds()-before)/idleTime.Seconds(), "% of a core").AtMost(b, 0.5)
}

// secondsToReady restarts the host with one of two services set to start the node.
func (w world) secondsToReady(automatic, disabled string) float64 {
	const start = "[HKEY_LOCAL_MACHINE\\System\\CurrentControlSet\\Services\\%s]\n\"Start\"=dword:%08x\n"
	w.must(w.Wine.Import(fmt.Sprintf(start+start, automatic, 2, disabled, 4)))
	before := w.node()
	on, err := w.Wine.RebootTimed()
	w.must(err)
	w.awaitReadyAfterBoot(before)
	took := time.Since(on)
	w.await("kube-proxy", func(context.Context) error {
		services := w.show().Services
		require.Equal(w.t, "Stopped", services[disabled])
		return unless(services["kube-proxy"] == "Running", "it is not running")
	})
	return took.Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// agentCPUSeconds is what Linux has counted for the process of the agent's service.
func (w world) agentCPUSeconds() float64 {
	processes, err := procfs.AllProcs()
	w.must(err)
	for _, process := range processes {
		environment, _ := process.Environ()
		line, _ := process.CmdLine()
		ours := slices.ContainsFunc(environment, func(variable string) bool { return strings.HasPrefix(variable, "WINEPREFIX="+w.Dir) })
		if ours && len(line) > 0 && strings.Contains(line[0], "winch") && strings.HasSuffix(line[0], ".exe") {
			stat, err := process.Stat()
			w.must(err)
			return stat.CPUTime()
		}
	}
	w.t.Fatal("the agent has no process")
	return 0
}
