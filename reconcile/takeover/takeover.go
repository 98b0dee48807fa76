// Package takeover clears away what upstream leaves in a cluster, once it is uninstalled.
package takeover

import (
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
)

// Setup adds the controllers to a manager.
func Setup(mgr ctrl.Manager, namespace string) error {
	return errors.Join(setupLinuxNodes(mgr, namespace), setupToken(mgr, namespace))
}
