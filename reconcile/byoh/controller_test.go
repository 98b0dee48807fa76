package byoh

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/statemachine"
)

func recordOf(t *testing.T, address string) *corev1.ConfigMap {
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "winch-host-" + address, Labels: map[string]string{names.RecordLabel: "true"}},
		Data:       record.Listed{Entry: address, Address: address, Username: "Administrator", Standing: record.InList}.Data(),
	}
	stored := record.Record{Memory: record.Memory{Node: "node-" + address, Address: address}}
	stored.Enter(statemachine.Ready, time.Now())
	require.NoError(t, stored.Write(configMap))
	return configMap
}

// settle makes passes over a list of addresses, and gives the records that result.
func settle(t *testing.T, addresses []string, objects ...client.Object) []corev1.ConfigMap {
	list := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "windows-instances"}, Data: map[string]string{}}
	for _, address := range addresses {
		list.Data[address] = "username=Administrator"
	}
	api := fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(append(objects, list)...).Build()
	c := &controller{namespace: "ops", client: api, live: api, resolver: newResolver("")}
	_, err := c.reconcile(t.Context())
	require.NoError(t, err)
	left, err := c.plan(t.Context(), api)
	require.NoError(t, err)
	require.Empty(t, left, "one pass settles it")
	var records corev1.ConfigMapList
	require.NoError(t, api.List(t.Context(), &records, client.MatchingLabels{names.RecordLabel: "true"}))
	return records.Items
}

func TestADamagedRecordIsMended(t *testing.T) {
	addresses := []string{"10.0.0.1", "10.0.0.2"}
	for name, damage := range map[string]func(own, other *corev1.ConfigMap){
		"no label":           func(own, _ *corev1.ConfigMap) { own.Labels = nil },
		"no data":            func(own, _ *corev1.ConfigMap) { own.Data = nil },
		"neither":            func(own, _ *corev1.ConfigMap) { own.Labels, own.Data = nil, nil },
		"a garbled port":     func(own, _ *corev1.ConfigMap) { own.Data["port"] = "x" },
		"a forged standing":  func(own, _ *corev1.ConfigMap) { own.Data["standing"] = "Unlisted" },
		"another one's data": func(own, other *corev1.ConfigMap) { own.Data = other.Data },
		"every value garbled": func(own, _ *corev1.ConfigMap) {
			for key := range own.Data {
				own.Data[key] = "garbled"
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			for victim := range addresses {
				both := []*corev1.ConfigMap{recordOf(t, addresses[0]), recordOf(t, addresses[1])}
				damage(both[victim], both[1-victim])
				records := settle(t, addresses, both[0], both[1])
				require.Len(t, records, 2)
				for i, address := range addresses {
					require.Equal(t, recordOf(t, address).Data, records[i].Data)
					require.Equal(t, "node-"+address, record.Read(&records[i]).Node)
				}
			}
		})
	}
}

func TestAnEmptiedRecordThatMatchesNoEntryIsKeptAndReported(t *testing.T) {
	emptied := recordOf(t, "10.0.0.1")
	emptied.Data = nil
	data := settle(t, nil, emptied)[0].Data
	require.Equal(t, "Listed", data["standing"])
	require.Contains(t, data["troubleMessage"], "winch-host-10.0.0.1 has lost its data")
}

func TestAnotherConfigMapWithARecordsNameIsLeftAlone(t *testing.T) {
	foreign := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "winch-host-10.0.0.1"}, Data: map[string]string{"notes": "rack 4"}}
	records := settle(t, []string{"10.0.0.1"}, foreign)
	require.Len(t, records, 1)
	require.NotEqual(t, foreign.Name, records[0].Name)
	require.Equal(t, "10.0.0.1", records[0].Data["address"])
}
