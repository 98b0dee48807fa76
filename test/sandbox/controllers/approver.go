package controllers

import (
	"context"
	"crypto/x509"
	"slices"
	"strings"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/winch-operator/winch/test/sandbox/openshift"
)

const (
	// A bootstrap request must be made within this span around its Machine's creation.
	earliestRequest = -10 * time.Second
	latestRequest   = 2 * time.Hour
	// floodMargin is by how many the pending requests may outnumber Machines or Nodes before nothing is approved.
	floodMargin = 100
	floodRetry  = time.Second

	nodesGroup   = "system:nodes"
	bootstrapper = "system:serviceaccount:" + openshift.BootstrapNamespace + ":" + openshift.BootstrapAccount
)

var bootstrapperGroups = sets.New("system:serviceaccounts", "system:serviceaccounts:"+openshift.BootstrapNamespace, "system:authenticated")

// nodeRequest is a request for a certificate in a Node's name.
type nodeRequest struct {
	*signingRequest
	x509 *x509.CertificateRequest
	node string
}

func parseNodeRequest(csr *signingRequest) (nodeRequest, bool) {
	request, valid := parseRequest(csr)
	if !valid {
		return nodeRequest{}, false
	}
	node, isNode := strings.CutPrefix(request.Subject.CommonName, "system:node:")
	return nodeRequest{csr, request, node}, isNode && slices.Equal(request.Subject.Organization, []string{nodesGroup})
}

// RequestedNode names the Node that a request is for, if any.
func RequestedNode(csr *certificatesv1.CertificateSigningRequest) string {
	request, _ := parseNodeRequest(csr)
	return request.node
}

// review plays the controller manager, which approves renewals, and the machine approver. Neither ever denies.
func (c *controllers) review(ctx context.Context, csr *signingRequest) (reconcile.Result, error) {
	request, isNode := parseNodeRequest(csr)
	if !isNode {
		return done, nil
	}
	if request.isClient() && request.fromItsNode() {
		return done, Approve(ctx, c, csr, "AutoApproved")
	}
	var machines machinev1beta1.MachineList
	if err := c.List(ctx, &machines, client.MatchingFields{byNodeName: request.node}); err != nil {
		return done, err
	}
	err := c.Get(ctx, client.ObjectKey{Name: request.node}, &corev1.Node{})
	if client.IgnoreNotFound(err) != nil {
		return done, err
	}
	nodeAbsent := apierrors.IsNotFound(err)
	if !slices.ContainsFunc(machines.Items, func(machine machinev1beta1.Machine) bool {
		return nodeAbsent && request.bootstraps(&machine) || request.serves(&machine)
	}) {
		return done, nil
	}
	if c.flooded(ctx) {
		return reconcile.Result{RequeueAfter: floodRetry}, nil
	}
	return done, Approve(ctx, c, csr, "NodeCSRApprove")
}

func (c *controllers) flooded(ctx context.Context) bool {
	excess := len(c.requestsFor(ctx, &certificatesv1.CertificateSigningRequestList{}, client.MatchingFields{byNodeName: anyNode})) - floodMargin
	return excess > 0 && excess > len(c.requestsFor(ctx, &machinev1beta1.MachineList{})) && excess > len(c.requestsFor(ctx, &corev1.NodeList{}))
}

func (r nodeRequest) bootstraps(machine *machinev1beta1.Machine) bool {
	age := r.CreationTimestamp.Sub(machine.CreationTimestamp.Time)
	return r.isClient() && r.Spec.Username == bootstrapper && bootstrapperGroups.Equal(sets.New(r.Spec.Groups...)) &&
		machine.Status.NodeRef == nil && age >= earliestRequest && age <= latestRequest
}

func (r nodeRequest) serves(machine *machinev1beta1.Machine) bool {
	own := sets.New(addressesOf(machine.Status.Addresses, corev1.NodeInternalDNS, corev1.NodeExternalDNS, corev1.NodeHostName)...)
	ownIPs := sets.New(addressesOf(machine.Status.Addresses, corev1.NodeInternalIP, corev1.NodeExternalIP)...)
	for _, ip := range r.x509.IPAddresses {
		if !ownIPs.Has(ip.String()) {
			return false
		}
	}
	return r.Spec.SignerName == certificatesv1.KubeletServingSignerName && r.fromItsNode() && r.isFor(certificatesv1.UsageServerAuth) &&
		machine.Status.NodeRef != nil && machine.Status.NodeRef.Name == r.node && own.HasAll(r.x509.DNSNames...)
}

func (r nodeRequest) isClient() bool {
	return r.Spec.SignerName == certificatesv1.KubeAPIServerClientKubeletSignerName && r.isFor(certificatesv1.UsageClientAuth) &&
		len(r.x509.DNSNames)+len(r.x509.IPAddresses)+len(r.x509.EmailAddresses)+len(r.x509.URIs) == 0
}

func (r nodeRequest) fromItsNode() bool {
	return r.Spec.Username == r.x509.Subject.CommonName && slices.Contains(r.Spec.Groups, nodesGroup)
}

func (r nodeRequest) isFor(purpose certificatesv1.KeyUsage) bool {
	return sets.New(r.Spec.Usages...).Delete(certificatesv1.UsageKeyEncipherment).Equal(sets.New(certificatesv1.UsageDigitalSignature, purpose))
}
