package relay

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/winch-operator/winch/internal/names"
)

// credentialID is where a review has a token's identity. The audit log has it beside the user who asked for the token.
const credentialID = "authentication.kubernetes.io/credential-id"

var errNoTicket = errors.New("the request has no valid ticket")

// checkTicket gives the identity of the request's ticket.
//
// The API server's proxy says nothing of who is calling, and any pod can reach this port as well. So a caller shows
// that RBAC allows it with a token that only the API server can make: one of the account for logs, whose audience is
// this very request. The caller's own credentials, which may be a certificate, never come here.
func (r *relay) checkTicket(request *http.Request) (id string, err error) {
	token, audience := request.Header.Get(names.TicketHeader), names.TicketAudience(request.URL.Path)
	if token == "" || request.Method != http.MethodGet {
		return "", errNoTicket
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{audience}}}
	if err := r.client.Create(request.Context(), review); err != nil {
		return "", err
	}
	found, account := review.Status, "system:serviceaccount:"+r.Namespace+":"+names.LogsAccount
	if !found.Authenticated || found.User.Username != account || !slices.Contains(found.Audiences, audience) {
		return "", errNoTicket
	}
	return strings.Join(found.User.Extra[credentialID], ","), nil
}
