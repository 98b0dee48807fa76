package keys

import (
	"testing"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/ssh/keyring"
)

func TestTheKeyringDatesEachKeyAndRemembersAMachineThatCameUpWithAnOldOne(t *testing.T) {
	source := keyring.Ring{}
	first, second := addKey(t, source), addKey(t, source)
	// As the first release stored it, with no dates.
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: names.KeyringSecret},
		Data:       map[string][]byte{first + ".pem": source[first+".pem"], first + ".pub": source[first+".pub"]},
	}
	api := fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(secret).Build()
	sync := func(current string) keyring.Ring {
		key, _ := source.Key(current)
		_, err := (&controller{namespace: "ops", client: api}).syncKeyring(t.Context(), &key, source[current+".pem"])
		require.NoError(t, err)
		require.NoError(t, api.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
		return secret.Data
	}
	assert.Zero(t, sync(first).Dates(first), "no date is made up")

	ring := sync(second)
	assert.WithinDuration(t, time.Now(), ring.Dates(first).Replaced, time.Minute)
	assert.Equal(t, keyring.Dates{Added: ring.Dates(first).Replaced}, ring.Dates(second))
	assert.ElementsMatch(t, []string{first, second}, ring.Hashes())

	created := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	machine := &machinev1beta1.Machine{ObjectMeta: metav1.ObjectMeta{
		Namespace: names.MachineAPINamespace, Name: "win", Labels: map[string]string{names.OSIDLabel: names.Windows},
		CreationTimestamp: metav1.NewTime(created),
	}}
	require.NoError(t, record.Record{Memory: record.Memory{JoinKey: first}}.Write(machine))
	require.NoError(t, api.Create(t.Context(), machine))
	sync(second)
	require.NoError(t, api.Delete(t.Context(), machine))
	assert.Equal(t, created, sync(second).Dates(first).Used)
	assert.Zero(t, sync(first).Dates(first).Replaced, "it is current again")
}
