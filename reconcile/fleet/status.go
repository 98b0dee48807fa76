package fleet

import (
	"context"
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
)

// save stores a new status and then adopts it. It sends nothing when nothing changed.
func (f *Fleet) save(ctx context.Context, status record.Fleet) error {
	if maps.Equal(status.Data(), f.status.Data()) {
		return nil
	}
	if err := f.write(ctx, status); err != nil {
		return err
	}
	before := f.status
	f.status = status
	if status.Halt() != before.Halt() {
		log.FromContext(ctx).Info("Rollout halt changed", "halted", status.Halt() != "", "detail", status.Halt())
		f.wakeAll()
	}
	return nil
}

// write sets the data of the fleet's ConfigMap, and leaves its annotations to the administrator.
func (f *Fleet) write(ctx context.Context, status record.Fleet) error {
	configMap := f.configMap()
	configMap.Data = status.Data()
	patch, err := json.Marshal(configMap)
	if err != nil {
		return err
	}
	err = f.client.Patch(ctx, f.configMap(), client.RawPatch(types.MergePatchType, patch))
	if apierrors.IsNotFound(err) {
		return controllers.IgnoreTerminating(f.client.Create(ctx, configMap))
	}
	return err
}

func (f *Fleet) configMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.options.Namespace, Name: names.FleetConfigMap}}
}
