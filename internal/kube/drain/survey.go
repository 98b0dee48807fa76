package drain

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// surveyPage bounds the pods that are in memory at once.
const surveyPage = 1000

// Load is what the drain of one node would meet.
type Load struct {
	// Pods counts those that it would move.
	Pods int
	// BlockedBy names the disruption budgets that cover one of them and allow no eviction just now.
	BlockedBy []string
}

// Survey gives the load of every node that has one.
func Survey(ctx context.Context, reader client.Reader) (map[string]Load, error) {
	spent, err := spentBudgets(ctx, reader)
	if err != nil {
		return nil, fmt.Errorf("listing disruption budgets: %w", err)
	}
	loads := map[string]Load{}
	for next := ""; ; {
		var pods corev1.PodList
		if err := reader.List(ctx, &pods, client.Limit(surveyPage), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("listing pods: %w", err)
		}
		for _, pod := range slices.DeleteFunc(pods.Items, stays) {
			load := loads[pod.Spec.NodeName]
			load.Pods++
			// The API server asks no budget about a pod that has yet to start, or is ending.
			guarded := pod.Status.Phase != corev1.PodPending && pod.DeletionTimestamp == nil
			for _, budget := range spent[pod.Namespace] {
				if guarded && budget.selector.Matches(labels.Set(pod.Labels)) && !slices.Contains(load.BlockedBy, budget.name) {
					load.BlockedBy = append(load.BlockedBy, budget.name)
				}
			}
			loads[pod.Spec.NodeName] = load
		}
		if next = pods.Continue; next == "" {
			return loads, nil
		}
	}
}

type spentBudget struct {
	name     string
	selector labels.Selector
}

// spentBudgets gives, by namespace, those that allow no eviction.
func spentBudgets(ctx context.Context, reader client.Reader) (map[string][]spentBudget, error) {
	var budgets policyv1.PodDisruptionBudgetList
	if err := reader.List(ctx, &budgets); err != nil {
		return nil, err
	}
	spent := map[string][]spentBudget{}
	for _, budget := range budgets.Items {
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && budget.Status.DisruptionsAllowed <= 0 {
			spent[budget.Namespace] = append(spent[budget.Namespace], spentBudget{budget.Namespace + "/" + budget.Name, selector})
		}
	}
	return spent, nil
}
