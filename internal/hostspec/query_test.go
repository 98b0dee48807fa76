package hostspec

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAQuerySurvivesItsSpelling(t *testing.T) {
	for _, query := range []Query{{Subject: Everything, Tail: AllLines}, {Subject: "System", Tail: 5, Since: 90 * time.Minute, Follow: true}} {
		parsed, err := ParseQuery(query.Words())
		require.NoError(t, err)
		assert.Equal(t, query, parsed)
	}
}

func TestAQueryNamesOnlyAKnownLog(t *testing.T) {
	for _, line := range []string{
		"", "kubelet", `C:\k\kubeconfig tail=1 since=0 follow=false`, `..\..\k\kubeconfig tail=1 since=0 follow=false`,
		"Security tail=1 since=0 follow=false", "everything tail=1 since=0 follow=true", "kubelet tail=1 since=0 follow=false more",
		"kubelet tail=-2 since=0 follow=false", "kubelet tail=1 since=-1 follow=false", "kubelet tail=1 since=9223372036854775807 follow=false",
	} {
		_, err := ParseQuery(strings.Fields(line))
		assert.Error(t, err, line)
	}
}
