package record_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
)

func TestAPlainNoTurnsNoSwitchOn(t *testing.T) {
	for value, on := range map[string]bool{"": true, "true": true, "patch day": true, "false": false, " False\n": false, "no": false} {
		object := &metav1.ObjectMeta{Annotations: map[string]string{names.Maintenance: value}}
		require.Equal(t, on, record.SwitchedOn(object, names.Maintenance), "%q", value)
		require.False(t, record.SwitchedOn(object, names.Paused))
	}
}
