package realnode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/test/sandbox"
)

// kubeletSettings hold each setting as it is typed and, where that differs, as the kubelet must report it.
var kubeletSettings = map[string]struct{ lowest, highest, reported string }{
	"maxPods":                     {lowest: `1`, highest: `2500`},
	"systemReserved":              {`{"cpu":0,"memory":"1Mi","ephemeral-storage":"0"}`, `{"cpu":64,"memory":"1Ti","ephemeral-storage":"1024 Gi"}`, `{"cpu":"64","memory":"1Ti","ephemeral-storage":"1Ti"}`},
	"kubeReserved":                {lowest: `{"cpu":"0.001","memory":"1.001Mi"}`, highest: `{"cpu":"64","memory":"1Ti","ephemeral-storage":"1Ti"}`},
	"evictionHard":                {lowest: `{"memory.available":"0%","nodefs.available":"1Mi","imagefs.available":"0.001 %"}`, highest: `{"memory.available":"1Ti","nodefs.available":"99.999%","imagefs.available":"1Ti"}`},
	"imageGCHighThresholdPercent": {lowest: `1`, highest: `100`},
	"imageGCLowThresholdPercent":  {lowest: `0`, highest: `99`},
	"imageMinimumGCAge":           {`"1s"`, `"8759H"`, `"8759h0m0s"`},
	"imageMaximumGCAge":           {`"0s"`, `"8760h"`, `"8760h0m0s"`},
	"containerLogMaxSize":         {`"1M"`, `"9.5Gi"`, `"9728Mi"`},
	"containerLogMaxFiles":        {lowest: `2`, highest: `1000`},
	"serializeImagePulls":         {lowest: `true`, highest: `false`},
	"maxParallelImagePulls":       {lowest: `1`, highest: `1000`},
	"registryPullQPS":             {lowest: `0`, highest: `1000`},
	"registryBurst":               {lowest: `1`, highest: `1000`},
	"runtimeRequestTimeout":       {`"30s"`, `"24h"`, `"24h0m0s"`},
}

func TestEverySettingOfAPoolIsTried(t *testing.T) {
	assert.Len(t, kubeletSettings, reflect.TypeFor[v1alpha1.KubeletSettings]().NumField())
}

// checkPool takes every setting to both ends of what is admitted. Wine's PowerShell runs nothing, and exits with 0.
func checkPool(w world) {
	lowest, highest := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	for name, setting := range kubeletSettings {
		lowest[name], highest[name] = json.RawMessage(setting.lowest), json.RawMessage(setting.highest)
	}
	w.must(w.Apply(w.t.Context(), []byte("{apiVersion: v1, kind: Secret, metadata: {name: step, namespace: "+sandbox.Namespace+
		"}, type: "+sandbox.Prefix+"setup, stringData: {script.ps1: exit 0}}")))
	for _, settings := range []map[string]json.RawMessage{lowest, highest} {
		kubelets := w.logged(kubeletLog, kubeletStarted)
		text, err := json.Marshal(settings)
		w.must(err)
		w.must(w.Apply(w.t.Context(), fmt.Appendf(nil, "{apiVersion: windowsmachineconfig.openshift.io/v1alpha1, kind: WindowsPool, metadata: {name: default}, "+
			"spec: {setup: [{name: step, secret: step}], kubelet: %s}}", text)))
		w.awaitLogged(kubeletLog, kubeletStarted, kubelets+1)
		w.awaitServing()
		w.awaitServices()
		require.Equal(w.t, kubelets+1, w.logged(kubeletLog, kubeletStarted), "the kubelet did not stay up")
	}
	assert.Zero(w.t, w.logged(kubeletLog, "lenient"), "a field is unknown")
	assert.Equal(w.t, 1, w.logged(`C:\var\log\winch-agent\winch-agent.log`, "a setup step is done"))

	var running struct{ KubeletConfig map[string]json.RawMessage }
	w.must(json.Unmarshal([]byte(w.askKubelet("/configz")), &running))
	for name, setting := range kubeletSettings {
		assert.JSONEq(w.t, cmp.Or(setting.reported, setting.highest), string(running.KubeletConfig[name]), name)
	}
}
