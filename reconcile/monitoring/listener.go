package monitoring

import (
	"context"
	"crypto/tls"
	"net/http"
	"strings"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// Listener gives the manager's metrics options: HTTPS without HTTP/2, for callers whom the cluster lets get /metrics.
// The certificate is the one mounted in controller-runtime's default directory, or else a self-signed one.
func Listener(bindAddress string, adjust ...func(*tls.Config)) metricsserver.Options {
	return metricsserver.Options{
		BindAddress:   bindAddress,
		SecureServing: true,
		TLSOpts:       append(adjust, func(config *tls.Config) { config.NextProtos = []string{"http/1.1"} }),
		// controller-runtime has such a filter too, but it links the API server's library and CEL.
		FilterProvider: func(config *rest.Config, httpClient *http.Client) (metricsserver.Filter, error) {
			reviews, err := client.New(config, client.Options{HTTPClient: httpClient})
			return guard{reviews}.filter, err
		},
	}
}

// guard asks the API server who a caller is, and whether they may get the path.
type guard struct{ reviews client.Writer }

func (g guard) filter(log logr.Logger, next http.Handler) (http.Handler, error) {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		status, err := g.review(request.Context(), request.Header.Get("Authorization"), request.URL.Path)
		if err != nil {
			log.Error(err, "Cannot review a request for metrics")
		}
		if status != http.StatusOK {
			http.Error(w, http.StatusText(status), status)
			return
		}
		next.ServeHTTP(w, request)
	}), nil
}

func (g guard) review(ctx context.Context, authorization, path string) (status int, err error) {
	words := strings.Fields(authorization)
	if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return http.StatusUnauthorized, nil
	}
	token := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: words[1]}}
	if err := g.reviews.Create(ctx, token); err != nil {
		return http.StatusServiceUnavailable, err
	}
	if !token.Status.Authenticated {
		return http.StatusUnauthorized, nil
	}

	user := token.Status.User
	access := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: path},
	}}
	// OpenShift keeps a token's scopes here.
	for key, values := range user.Extra {
		access.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := g.reviews.Create(ctx, access); err != nil {
		return http.StatusServiceUnavailable, err
	}
	if !access.Status.Allowed {
		return http.StatusForbidden, nil
	}
	return http.StatusOK, nil
}
