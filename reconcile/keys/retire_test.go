package keys

import (
	"crypto/ed25519"
	"encoding/pem"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/notice"
	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/ssh/keyring"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/statemachine"
)

func addKey(t *testing.T, ring keyring.Ring) (hash string) {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	key, err := sshkey.Parse(pem.EncodeToMemory(block))
	require.NoError(t, err)
	ring.Add(key, pem.EncodeToMemory(block))
	return sshkey.Hash(key.Signer.PublicKey())
}

func TestAKeyIsDestroyedOnlyWhenNoHostCanNeedIt(t *testing.T) {
	both := keyring.Ring{}
	old, current := addKey(t, both), addKey(t, both)
	for name, test := range map[string]struct {
		asked   string
		state   statemachine.State
		hostKey string
		warning string
	}{
		"the host has moved":            {old, statemachine.Ready, current, ""},
		"spaces and a last comma":       {" " + old + " ,\r\n", statemachine.Ready, current, ""},
		"the host is on the old key":    {old, statemachine.Ready, old, "RetirementWaits"},
		"the host was never reached":    {old, statemachine.Provisioning, "", "RetirementWaits"},
		"the host may be between keys":  {old, statemachine.Configuring, current, "RetirementWaits"},
		"the host is yet to be cleaned": {old, statemachine.Deleting, current, "RetirementWaits"},
		"the current key is named":      {current, statemachine.Ready, current, "KeyNotRetired"},
		"no key is named":               {"", statemachine.Ready, current, "KeyNotRetired"},
		"a slip is told at once":        {old[1:], statemachine.Ready, old, "KeyNotRetired"},
	} {
		t.Run(name, func(t *testing.T) {
			host := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "host", Labels: map[string]string{names.RecordLabel: "true"}}}
			stored := record.Record{Memory: record.Memory{Applied: record.Applied{Key: test.hostKey}}}
			stored.Enter(test.state, time.Now())
			require.NoError(t, stored.Write(host))
			api := fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(host).Build()
			c := &controller{namespace: "ops", client: api, notices: notice.NewRecorder(api, api)}
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Annotations: map[string]string{names.RetireKey: test.asked}}}
			ring := keyring.Ring{}
			ring.Recover(both)

			done, err := c.retire(t.Context(), secret, ring, current)
			require.NoError(t, err)
			require.Equal(t, test.warning != "RetirementWaits", done)
			require.Equal(t, done, len(secret.Annotations) == 0)
			var events eventsv1.EventList
			require.NoError(t, api.List(t.Context(), &events))
			if test.warning == "" {
				require.Empty(t, events.Items)
				require.Equal(t, []string{current}, ring.Hashes())
				return
			}
			require.Len(t, events.Items, 1)
			require.Equal(t, test.warning, events.Items[0].Reason)
			require.Equal(t, both, ring)
		})
	}
}

func TestNoKeyIsDestroyedWhileAHostIsUnaccountedFor(t *testing.T) {
	list := metav1.ObjectMeta{Namespace: "ops", Name: "windows-instances"}
	node := func(name, os string) client.Object {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"kubernetes.io/os": os}}}
	}
	for name, test := range map[string]struct {
		object client.Object
		named  string
	}{
		"an entry with no record":   {&corev1.ConfigMap{ObjectMeta: list, Data: map[string]string{"10.0.0.1": "", "10.0.0.2": ""}}, "10.0.0.2"},
		"an entry under binaryData": {&corev1.ConfigMap{ObjectMeta: list, BinaryData: map[string][]byte{"10.0.0.2": nil}}, "10.0.0.2"},
		"a Node with no record":     {node("win2", "windows"), "win2"},
		"the host's own entry":      {&corev1.ConfigMap{ObjectMeta: list, Data: map[string]string{"10.0.0.1": ""}}, ""},
		"the host's own Node":       {node("win1", "windows"), ""},
		"a Linux Node":              {node("linux1", "linux"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			ring := keyring.Ring{}
			old, current := addKey(t, ring), addKey(t, ring)
			host := &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "host", Labels: map[string]string{names.RecordLabel: "true"}},
				Data:       record.Listed{Entry: "10.0.0.1"}.Data(),
			}
			stored := record.Record{Memory: record.Memory{Node: "win1", Applied: record.Applied{Key: current}}}
			stored.Enter(statemachine.Ready, time.Now())
			require.NoError(t, stored.Write(host))
			api := fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(host, test.object).Build()
			c := &controller{namespace: "ops", client: api, notices: notice.NewRecorder(api, api)}
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Annotations: map[string]string{names.RetireKey: old}}}

			_, err := c.retire(t.Context(), secret, ring, current)
			require.NoError(t, err)
			if test.named == "" {
				require.NotContains(t, ring.Hashes(), old)
				return
			}
			require.Contains(t, ring.Hashes(), old)
			var events eventsv1.EventList
			require.NoError(t, api.List(t.Context(), &events))
			require.Contains(t, events.Items[0].Note, test.named)
		})
	}
}
