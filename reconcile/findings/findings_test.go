package findings

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winch-operator/winch/internal/kube/notice"
	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
)

func TestAWeakKeyDrawsOneWarningHoweverOftenTheOperatorStarts(t *testing.T) {
	private, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	c := fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "win-ops", Name: names.PrivateKeySecret},
		Data:       map[string][]byte{names.PrivateKeyField: pem.EncodeToMemory(block)},
	}).Build()
	for range 2 {
		_, err := reporter{reader: c, notices: notice.NewRecorder(c, c), namespace: "win-ops"}.pass(t.Context())
		require.NoError(t, err)
	}

	var events eventsv1.EventList
	require.NoError(t, c.List(t.Context(), &events))
	require.Len(t, events.Items, 1)
	assert.Equal(t, corev1.EventTypeWarning, events.Items[0].Type)
	assert.Equal(t, "WeakKey", events.Items[0].Reason)
	assert.Contains(t, events.Items[0].Note, "RSA with 1024 bits")
}
