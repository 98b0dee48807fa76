package csr

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/statemachine"
)

type allInNeed struct{}

func (allInNeed) Bootstrapping(record.Key) (time.Time, bool) { return time.Time{}, true }
func (allInNeed) OnBootstrap(func())                         {}

func TestRequestsAreApprovedPastAConflictAndOnlyByWholeName(t *testing.T) {
	host := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "winch-host-win10"}}
	stored := record.Record{Memory: record.Memory{Node: "win10"}}
	stored.Enter(statemachine.Configuring, time.Now())
	require.NoError(t, stored.Write(host))
	builder := fake.NewClientBuilder().WithObjects(host)
	for name, node := range map[string]string{"first": "win10", "second": "win10", "prefix": "win1", "linux": "linux1"} {
		f := bootstrap()
		f.Name, f.inner.Subject.CommonName = name, "system:node:"+node
		f.sign(t)
		builder.WithObjects(&f.CertificateSigningRequest)
	}
	var approved []string
	conflict := true
	builder.WithInterceptorFuncs(interceptor.Funcs{
		SubResourceUpdate: func(_ context.Context, _ client.Client, _ string, request client.Object, _ ...client.SubResourceUpdateOption) error {
			if conflict {
				return apierrors.NewConflict(certificatesv1.Resource("certificatesigningrequests"), request.GetName(), nil)
			}
			approved = append(approved, request.GetName())
			return nil
		},
	})
	c := &controller{namespace: "ops", client: builder.Build(), agents: allInNeed{}, owner: func(string) (record.Key, bool) {
		return record.Key{Listed: true, Name: host.Name}, true
	}}
	for _, conflict = range []bool{true, false} {
		result, err := controllers.Quiet(c.reconcile)(t.Context(), reconcile.Request{})
		require.NoError(t, err)
		require.Positive(t, result.RequeueAfter)
	}
	require.ElementsMatch(t, []string{"first", "second"}, approved)
}
