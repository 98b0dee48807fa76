package reason

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestManualListsEveryReason(t *testing.T) {
	manual, err := os.ReadFile("../../docs/states.md")
	require.NoError(t, err)
	declaration := regexp.MustCompile(`(?:define\(|ProblemKind = )"(\w+)"`)
	for _, file := range []string{"reason.go", "../hostspec/status.go"} {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		reasons := declaration.FindAllSubmatch(source, -1)
		require.NotEmpty(t, reasons)
		for _, reason := range reasons {
			require.Contains(t, string(manual), "`"+string(reason[1])+"`")
		}
	}
}
