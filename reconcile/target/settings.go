package target

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/poolspec"
	"github.com/winch-operator/winch/internal/spec/render"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// settings are all that a core is rendered from, but for the payload.
type settings struct {
	Cluster snapshot.Settings `json:"cluster"`
	Options render.Options    `json:"options"`
	Own     render.Pool       `json:"pool,omitzero"`
}

func (s *settings) sharesWith(other *settings) bool {
	return reflect.DeepEqual(s.Cluster, other.Cluster) && reflect.DeepEqual(s.Options, other.Options)
}

const (
	// scriptKey and a hash name a script in the Secret, which holds each once. No pool's name has an underscore.
	scriptKey = "script_"
	// scriptRoom leaves the settings themselves a quarter of what a Secret can hold.
	scriptRoom = 768 << 10
)

// provedSettings keeps each pool's last proved settings in a Secret, since a proxy's URL or a script may hold a password.
type provedSettings struct {
	client    client.Client
	namespace string
	// byPool is what counts, and the Secret follows it. The Secret only fills in the pools that it lacks.
	byPool map[string]*settings
}

func (p *provedSettings) secret(ctx context.Context) (*corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: names.SettingsSecret}}
	return secret, client.IgnoreNotFound(p.client.Get(ctx, client.ObjectKeyFromObject(secret), secret))
}

// load passes over an entry that is garbled or lacks a script. That pool's new hosts then join on its target, until one is proved.
func (p *provedSettings) load(ctx context.Context) error {
	secret, err := p.secret(ctx)
	if err != nil {
		return err
	}
	if p.byPool == nil {
		p.byPool = map[string]*settings{}
	}
	for pool, text := range secret.Data {
		var stored settings
		if p.byPool[pool] == nil && json.Unmarshal(text, &stored) == nil && stored.Cluster.ServiceCIDR.IsValid() && findScripts(stored.Own.Setup, secret.Data) {
			p.byPool[pool] = &stored
		}
	}
	return nil
}

func findScripts(steps []hostspec.SetupStep, data map[string][]byte) (all bool) {
	for i, step := range steps {
		if steps[i].Script = data[scriptKey+step.SHA256]; fmt.Sprintf("%x", sha256.Sum256(steps[i].Script)) != step.SHA256 {
			return false
		}
	}
	return true
}

// follow keeps the settings of each pool whose target is proved, and drops those of pools that are gone with their hosts.
func (p *provedSettings) follow(progress map[string]record.Pool, pools poolspec.Pools, shared *Core, wanted *settings) {
	maps.DeleteFunc(p.byPool, func(name string, _ *settings) bool { return pools.ByName[name] == nil && progress[name].Revision == "" })
	for name, pool := range pools.ByName {
		if shared != nil && pool.Problem == (reason.Cause{}) && progress[name].Proved == ledger.Revision(shared.Revision(), pool.Own.Digest()) {
			p.byPool[name] = &settings{Cluster: wanted.Cluster, Options: wanted.Options, Own: pool.Own}
		}
	}
}

// lost says so if a pool has proved settings that are no longer known.
func (p *provedSettings) lost(progress map[string]record.Pool) reason.Cause {
	for _, name := range slices.Sorted(maps.Keys(progress)) {
		if pool := progress[name]; pool.Proved != "" && pool.Proved != pool.Revision && p.byPool[name] == nil {
			return reason.StateNotSaved.Because("The Secret %s/%s lacks the settings that were last proved in the pool %s, so new hosts there "+
				"join on unproved ones. Restore it from a backup, or let a host prove the change.", p.namespace, names.SettingsSecret, name)
		}
	}
	return reason.Cause{}
}

func (p *provedSettings) data() (data map[string][]byte, err error) {
	data, room := map[string][]byte{}, scriptRoom
	for _, name := range slices.Sorted(maps.Keys(p.byPool)) {
		proved := *p.byPool[name]
		proved.Own.Setup = slices.Clone(proved.Own.Setup)
		for i, step := range proved.Own.Setup {
			if key := scriptKey + step.SHA256; data[key] == nil && len(step.Script) <= room {
				data[key], room = step.Script, room-len(step.Script)
			}
			proved.Own.Setup[i].Script = nil
		}
		if data[name], err = json.Marshal(proved); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// save says why the settings cannot be stored, if they cannot.
func (p *provedSettings) save(ctx context.Context) reason.Cause {
	// After a lost race, the winner's write brings another pass.
	if err := p.write(ctx); controllers.Refused(err) {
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
	data, err := p.data()
	if err != nil {
		return err
	}
	if maps.EqualFunc(data, secret.Data, bytes.Equal) {
		return nil
	}
	if secret.Data = data; secret.ResourceVersion != "" {
		return p.client.Update(ctx, secret)
	}
	return controllers.IgnoreTerminating(p.client.Create(ctx, secret))
}
