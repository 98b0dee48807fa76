package target

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/render"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// settings are all that a core is rendered from, but for the payload.
type settings struct {
	Cluster snapshot.Settings `json:"cluster"`
	Options render.Options    `json:"options"`
}

// provedSettings keeps each pool's last proved settings in a Secret, since a proxy's URL may hold a password.
type provedSettings struct {
	client    client.Client
	namespace string
	// byPool is nil until the Secret has been read. From then on it is what counts, and the Secret follows it.
	byPool map[string]*settings
}

func (p *provedSettings) secret(ctx context.Context) (*corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: names.SettingsSecret}}
	return secret, client.IgnoreNotFound(p.client.Get(ctx, client.ObjectKeyFromObject(secret), secret))
}

// load passes over an entry that is garbled. That pool's new hosts then join on its target, until one is proved.
func (p *provedSettings) load(ctx context.Context) error {
	if p.byPool != nil {
		return nil
	}
	secret, err := p.secret(ctx)
	if err != nil {
		return err
	}
	p.byPool = map[string]*settings{}
	for pool, text := range secret.Data {
		var stored settings
		if json.Unmarshal(text, &stored) == nil && stored.Cluster.ServiceCIDR.IsValid() {
			p.byPool[pool] = &stored
		}
	}
	return nil
}

// save says why the settings cannot be stored, if they cannot.
func (p *provedSettings) save(ctx context.Context) reason.Cause {
	// After a lost race, the winner's write brings another pass.
	if err := p.write(ctx); err != nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsNotFound(err) {
		return reason.StateNotSaved.Because("The Secret %s/%s cannot be written (%s), so after the operator restarts new hosts may join on "+
			"other settings than those last proved. Make it writable, or delete it.", p.namespace, names.SettingsSecret, apierrors.ReasonForError(err))
	}
	return reason.Cause{}
}

func (p *provedSettings) write(ctx context.Context) error {
	secret, err := p.secret(ctx)
	if err != nil {
		return err
	}
	data := map[string][]byte{}
	for pool, proved := range p.byPool {
		if data[pool], err = json.Marshal(proved); err != nil {
			return err
		}
	}
	if maps.EqualFunc(data, secret.Data, bytes.Equal) {
		return nil
	}
	if secret.Data = data; secret.ResourceVersion != "" {
		return p.client.Update(ctx, secret)
	}
	return controllers.IgnoreTerminating(p.client.Create(ctx, secret))
}
