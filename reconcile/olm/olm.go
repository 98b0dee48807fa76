// Package olm does what only an operator that OLM has installed must do: it applies the manifests that a bundle may
// not hold, and says when it may be upgraded.
package olm

import (
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
)

// ConditionVariable is set by OLM, to the name of the operator's OperatorCondition.
const ConditionVariable = "OPERATOR_CONDITION_NAME"

// Setup adds the controllers to a manager. With no condition's name, OLM did not install Winch, and it adds none.
func Setup(mgr ctrl.Manager, namespace, condition string) error {
	if condition == "" {
		return nil
	}
	return errors.Join(setupAdmission(mgr, namespace), setupUpgradeable(mgr, namespace, condition))
}
