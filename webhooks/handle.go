package webhooks

import (
	"context"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/winch-operator/winch/internal/rules/finding"
)

// change is a request to store or delete an object.
type change[T any] struct {
	// stored is nil when the object is new. object is nil for a deletion, which only the images webhook is sent.
	stored, object *T
	user           string
}

// handle makes a webhook of a function that checks changes.
func handle[T any](webhook string, check func(context.Context, change[T]) finding.List) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		var findings finding.List
		if c, err := decode[T](request); err != nil {
			// The API server took it, so it is Winch that is out of date.
			findings = finding.List{finding.Unchecked("object", err)}
		} else {
			findings = check(ctx, c)
		}
		count(webhook, findings)
		return respond(findings)
	}
}

func decode[T any](request admission.Request) (change[T], error) {
	c := change[T]{object: new(T), user: request.UserInfo.Username}
	if request.Operation == admissionv1.Update || request.Operation == admissionv1.Delete {
		c.stored = new(T)
		if err := json.Unmarshal(request.OldObject.Raw, c.stored); err != nil {
			return c, err
		}
	}
	if request.Operation == admissionv1.Delete {
		c.object = nil
		return c, nil
	}
	return c, json.Unmarshal(request.Object.Raw, c.object)
}

func respond(findings finding.List) admission.Response {
	response := admission.Allowed("")
	switch denials := findings.With(finding.Deny).Strings(); len(denials) {
	case 0:
	case 1:
		response = admission.Denied(denials[0])
	default:
		response = admission.Denied(fmt.Sprintf("%d faults:\n- %s", len(denials), strings.Join(denials, "\n- ")))
	}
	return response.WithWarnings(findings.With(finding.Warn).Strings()...)
}
