package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
)

const (
	// settling is how long a new CA is published before a serving replica moves to it. Each API server learns of the
	// bundle through a watch of its own.
	settling = 5 * time.Second
	// overlap is how long the other CAs stay published after a replica has moved or seen the bundle change, for the
	// replicas that serve under them.
	overlap = 10 * time.Minute
	// renewalCheck is short beside the weeks that a certificate has left when it is due.
	renewalCheck = time.Hour
)

// rotation is one replica's part in keeping the CA. Replicas need no leader: they race for the Secret, and each
// keeps its own issuer in the bundle for as long as it serves under it.
type rotation struct {
	client    client.Client
	namespace string
	serve     func(tls.Certificate)
	now       func() time.Time

	// leaf is being served, under issuer.
	leaf, issuer *x509.Certificate
	// seen is the bundle as last read. Neither it nor the issuer has changed since steadySince.
	seen        []byte
	steadySince time.Time
	// trusted is the Secret's CA, which has been seen in the bundle since trustedSince.
	trusted      *x509.Certificate
	trustedSince time.Time
}

func setupRotation(mgr ctrl.Manager, namespace string, serve func(tls.Certificate)) error {
	r := &rotation{client: mgr.GetClient(), namespace: namespace, serve: serve, now: time.Now}
	return controllers.OnEveryReplica(mgr, "certs", &corev1.Secret{}, &admissionregistrationv1.ValidatingWebhookConfiguration{}).
		Complete(controllers.Quiet(r.pass))
}

// pass takes the next step, and says when the one after it is due. Each write comes back through a watch.
func (r *rotation) pass(ctx context.Context) (time.Duration, error) {
	now := r.now()
	ca, err := r.authority(ctx, now)
	if err != nil {
		return 0, err
	}
	if isPublished, err := r.publish(ctx, ca.certificate, now); err != nil || !isPublished {
		return 0, err
	}
	if !ca.certificate.Equal(r.trusted) {
		r.trusted, r.trustedSince = ca.certificate, now
	}

	moving := !ca.certificate.Equal(r.issuer)
	if wait := r.trustedSince.Add(settling).Sub(now); moving && r.leaf != nil && wait > 0 {
		return wait, nil
	}
	if moving || !now.Before(renewal(r.leaf)) {
		certificate, err := ca.issue(r.namespace, now)
		if err != nil {
			return 0, err
		}
		r.serve(certificate)
		r.leaf = certificate.Leaf
		log.FromContext(ctx).Info("Serving the webhooks with a new certificate", "expires", r.leaf.NotAfter)
	}
	if moving {
		r.issuer, r.steadySince = ca.certificate, now
	}
	if wait := r.steadySince.Add(overlap).Sub(now); wait > 0 {
		return wait, nil
	}
	return renewalCheck, nil
}

// authority gives the CA in the Secret, first replacing one that is missing, corrupt or old.
func (r *rotation) authority(ctx context.Context, now time.Time) (authority, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: names.WebhookCASecret}}
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
		return authority{}, err
	}
	ca, why := readAuthority(secret.Data, now)
	if why == nil {
		return ca, nil
	}
	data, err := newAuthority(now)
	if err != nil {
		return authority{}, err
	}
	if err := r.store(ctx, secret, data); err != nil {
		return authority{}, err
	}
	log.FromContext(ctx).Info("Made a new CA for the webhooks", "because", why.Error())
	return readAuthority(data, now)
}

// store fails with a conflict when another replica was first.
func (r *rotation) store(ctx context.Context, secret *corev1.Secret, data map[string][]byte) error {
	if ptr.Deref(secret.Immutable, false) {
		if err := r.client.Delete(ctx, secret, client.Preconditions{UID: &secret.UID}); err != nil {
			return err
		}
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: secret.Name}}
	}
	secret.Data = data
	if secret.ResourceVersion == "" {
		return r.client.Create(ctx, secret)
	}
	return r.client.Update(ctx, secret)
}

// publish keeps the bundle right, and reports whether it already was. Without a configuration nobody calls, so
// there is no one to wait for.
func (r *rotation) publish(ctx context.Context, ca *x509.Certificate, now time.Time) (bool, error) {
	var configuration admissionregistrationv1.ValidatingWebhookConfiguration
	if err := r.client.Get(ctx, client.ObjectKey{Name: names.WebhookConfiguration}, &configuration); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	found := published(&configuration)
	if text := found.encode(); !bytes.Equal(text, r.seen) {
		r.seen, r.steadySince = text, now
	}
	wanted := bundle{ca}
	if r.issuer != nil {
		wanted = append(wanted, r.issuer)
	}
	if settled := ca.Equal(r.issuer) && !now.Before(r.steadySince.Add(overlap)); !settled {
		wanted = append(wanted, found...)
	}
	if !wanted.inject(&configuration) {
		return true, nil
	}
	r.trusted = nil
	if err := r.client.Update(ctx, &configuration); err != nil {
		return false, err
	}
	log.FromContext(ctx).Info("Published the webhooks' CA bundle")
	return false, nil
}
