package realnode

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/tools"
)

var fipsBuild = flag.String("fips-build", "", "the folder with the FIPS build of winch and winch-agent.exe")

func TestTheFIPSBuildJoinsAHost(t *testing.T) {
	if *fipsBuild == "" {
		t.Skip("`make test-fips` builds what this needs")
	}
	bin := t.TempDir()
	files, err := os.ReadDir(tools.Bin())
	require.NoError(t, err)
	for _, file := range files {
		from := tools.Bin()
		if file.Name() == "winch" || file.Name() == "winch-agent.exe" {
			from = *fipsBuild
		}
		require.NoError(t, os.Symlink(filepath.Join(from, file.Name()), filepath.Join(bin, file.Name())))
	}
	w := world{sandbox.New(t, sandbox.Options{Wine: true, Bin: bin}), t}
	w.must(w.ListWine(t.Context()))
	w.awaitServing()
	checkJoin(w)

	var configs machineconfigv1.MachineConfigList
	w.must(w.Client.List(t.Context(), &configs))
	configs.Items[0].Spec.FIPS = true
	w.must(w.Client.Update(t.Context(), &configs.Items[0]))
	// Other checks may fail, as nothing here is a whole cluster.
	report, _ := w.Command(t.Context(), "oc-winch", "doctor", "-o", "json").Output()
	require.Contains(t, string(report), "The cluster is in FIPS mode, and Winch runs its FIPS build")
}
