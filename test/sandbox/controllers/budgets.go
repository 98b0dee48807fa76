package controllers

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func (c *controllers) setupDisruptionBudgets() error {
	budgetsBeside := func(ctx context.Context, pod client.Object) []reconcile.Request {
		return c.requestsFor(ctx, &policyv1.PodDisruptionBudgetList{}, client.InNamespace(pod.GetNamespace()))
	}
	return ctrl.NewControllerManagedBy(c.mgr).For(&policyv1.PodDisruptionBudget{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(budgetsBeside)).
		Complete(each(c, c.reconcileBudget))
}

// reconcileBudget expects as many pods as there are, since no workload controller says otherwise.
func (c *controllers) reconcileBudget(ctx context.Context, budget *policyv1.PodDisruptionBudget) (reconcile.Result, error) {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return done, err
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(budget.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return done, err
	}
	desired, err := desiredHealthy(budget.Spec, len(pods.Items))
	if err != nil {
		return done, err
	}
	healthy := 0
	// An eviction is noted on the budget before its pod shows it.
	evicting := map[string]metav1.Time{}
	for _, pod := range pods.Items {
		since, evicted := budget.Status.DisruptedPods[pod.Name]
		switch {
		case pod.DeletionTimestamp != nil:
		case evicted:
			evicting[pod.Name] = since
		case slices.ContainsFunc(pod.Status.Conditions, isReady):
			healthy++
		}
	}
	return done, c.editStatus(ctx, budget, func() {
		budget.Status = policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: budget.Generation, DisruptedPods: evicting, ExpectedPods: int32(len(pods.Items)),
			DesiredHealthy: int32(desired), CurrentHealthy: int32(healthy), DisruptionsAllowed: int32(max(0, healthy-desired)),
		}
	})
}

func desiredHealthy(spec policyv1.PodDisruptionBudgetSpec, pods int) (int, error) {
	switch {
	case spec.MaxUnavailable != nil:
		unavailable, err := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, pods, true)
		return max(0, pods-unavailable), err
	case spec.MinAvailable != nil:
		return intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, pods, true)
	default:
		return 0, nil
	}
}

func isReady(condition corev1.PodCondition) bool {
	return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
}
