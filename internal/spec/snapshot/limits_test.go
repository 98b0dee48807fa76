package snapshot_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/winch-operator/winch/test/limit"
)

func TestAFileOfTheMachineConfigMayHave256KiB(t *testing.T) {
	for size, refused := range map[int]bool{256 << 10: false, 256<<10 + 1: true, 64 << 20: true} {
		source := gzipped(strings.Repeat("x", size))
		limit.Within(t, 32, func() {
			cluster := read(t, plainSource, source)
			assert.Equal(t, refused, strings.Contains(fmt.Sprint(cluster.Problems), "over the limit of 256 KiB"), size)
			if !refused {
				assert.Len(t, cluster.Settings.Cloud.Config, size)
			}
		})
	}
}
