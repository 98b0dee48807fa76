package rollout

import (
	"context"
	"errors"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/version"
)

// The copy holds these besides the fleet's own data.
const (
	pausedKey = "paused"
	uidKey    = "fleetUID"
)

// get gives a ConfigMap, which has no resource version if it does not exist.
func (c *controller) get(ctx context.Context, reader client.Reader, name string) (*corev1.ConfigMap, error) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: name}}
	return configMap, client.IgnoreNotFound(reader.Get(ctx, client.ObjectKeyFromObject(configMap), configMap))
}

// recall gives what the last leader stored. It takes the copy's word for a ConfigMap that is gone or garbled.
func (c *controller) recall(ctx context.Context, fleet *corev1.ConfigMap) (record.Fleet, error) {
	copied, err := c.get(ctx, c.live, names.FleetCopyConfigMap)
	if err != nil {
		return record.Fleet{}, err
	}
	status, whole := record.ParseFleet(fleet.Data)
	if !whole {
		status, _ = record.ParseFleet(copied.Data)
	}
	c.uid = types.UID(copied.Data[uidKey])
	status.Paused = c.paused(fleet, copied.Data[pausedKey] == "true")
	return status, nil
}

func (c *controller) store(ctx context.Context, fleet *corev1.ConfigMap) error {
	status := c.ledger.Status()
	status.FIPS = version.FIPS()
	if format, _ := strconv.Atoi(fleet.Data["format"]); format > record.Format {
		c.ledger.SaveFailed(reason.NewerFormat.Because("A newer Winch wrote the ConfigMap %s/%s in format %d, and this one reads up to %d, "+
			"so no host takes a revision. Go back to that version, or delete the ConfigMap.", c.namespace, fleet.Name, format, record.Format))
		return nil
	}
	err := c.write(ctx, fleet, status.Data(), status.Paused)
	if err == nil {
		c.uid = fleet.UID
	}
	copyErr := c.storeCopy(ctx, status)
	switch {
	case controllers.Refused(err):
		c.ledger.SaveFailed(c.notSaved(names.FleetConfigMap, err))
	case controllers.Refused(copyErr):
		c.ledger.SaveFailed(c.notSaved(names.FleetCopyConfigMap, copyErr))
	case err == nil:
		c.ledger.Saved(status)
	}
	c.announce(ctx, fleet, status)
	return errors.Join(err, copyErr)
}

func (c *controller) notSaved(name string, err error) reason.Cause {
	return reason.StateNotSaved.Because("The ConfigMap %s/%s cannot be written, so no host takes a revision, and what `oc winch status` "+
		"says of the fleet may be stale. Make it writable, or delete it: %v", c.namespace, name, err)
}

// storeCopy leaves out what changes with every host, so that it is seldom written.
func (c *controller) storeCopy(ctx context.Context, status record.Fleet) error {
	copied, err := c.get(ctx, c.client, names.FleetCopyConfigMap)
	if err != nil {
		return err
	}
	status.Taking, status.Patching = nil, nil
	data := status.Data()
	data[pausedKey], data[uidKey] = strconv.FormatBool(status.Paused), string(c.uid)
	return c.write(ctx, copied, data, false)
}

// write sets some keys of a ConfigMap, and puts back a pause that went with an earlier object of its name.
// It sends nothing when nothing would change.
func (c *controller) write(ctx context.Context, configMap *corev1.ConfigMap, data map[string]string, paused bool) error {
	before := configMap.DeepCopy()
	if configMap.Data == nil {
		configMap.Data = map[string]string{}
	}
	maps.Copy(configMap.Data, data)
	if paused && !record.SwitchedOn(configMap, names.Paused) {
		metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, names.Paused, "true")
	}
	switch {
	case configMap.ResourceVersion == "":
		return controllers.IgnoreTerminating(c.client.Create(ctx, configMap))
	case maps.Equal(configMap.Data, before.Data) && maps.Equal(configMap.Annotations, before.Annotations):
		return nil
	default:
		return c.client.Patch(ctx, configMap, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
}
