package source

import (
	"testing"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
)

func TestAMachineNamesItsPoolOrElseItsSetDoes(t *testing.T) {
	sets := map[string]*machinev1beta1.MachineSet{"plain": {}, "pooled": {ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{names.PoolLabel: "web"}}}}
	stored := record.Record{Memory: record.Memory{Membership: record.Membership{Name: "last"}}}
	for _, c := range []struct{ label, set, want string }{
		{"", "", "default"}, {"CI", "", "ci"}, {"ci", "pooled", "ci"}, {"", "pooled", "web"}, {"", "plain", "default"}, {"", "deleted", "last"},
	} {
		machine := &machinev1beta1.Machine{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{names.PoolLabel: c.label, names.MachineSetLabel: c.set}}}
		assert.Equal(t, c.want, NamedPool(machine, stored, func(name string) *machinev1beta1.MachineSet { return sets[name] }), c)
	}
}
