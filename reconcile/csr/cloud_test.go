package csr

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyWhatTheCloudWroteForOneVMIsApproved(t *testing.T) {
	const cloud = "nutanix-cloud-controller-manager"
	for _, test := range []struct {
		name, manager string
		approved      bool
	}{
		{"Payroll-VM", cloud, true},
		{"win1.c.project.internal", cloud, true},
		{"ip-10-0-0-7.ec2.internal", cloud, true},
		{"Payroll-VM", "kubelet.exe", false},
		{"ip-10-0-0-8.ec2.internal", cloud, false},
		{"linux1", cloud, false},
		{"kubernetes", cloud, false},
		{"api.cluster.example", cloud, false},
	} {
		t.Run(fmt.Sprint(test.name, " by ", test.manager), func(t *testing.T) {
			own := node("win1", "windows", "10.0.0.7")
			own.Spec.ProviderID = "nutanix://42"
			own.Status.Addresses = append(own.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: test.name})
			own.ManagedFields = []metav1.ManagedFieldsEntry{{
				Manager: test.manager, FieldsV1: metav1.NewFieldsV1(`{"f:status":{"f:addresses":{"k:{\"type\":\"Hostname\"}":{"f:address":{}}}}}`),
			}}
			require.Equal(t, test.approved, variation{serving, func(f *filing) {
				f.host.fromCloud, f.inner.DNSNames = cloudNames(&own), []string{test.name}
			}}.approved(t))
		})
	}
}
