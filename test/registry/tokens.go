package registry

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/winch-operator/winch/test/sandbox/pki"
)

const service = "registry"

// tokenService issues the signed tokens that the registry checks.
type tokenService struct {
	signer *pki.Authority
	users  map[string]string
	all    sync.Map
}

func (s *tokenService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	path, known := s.users[user]
	switch repository := strings.Split(r.FormValue("scope")+":", ":")[1]; {
	case r.Method != http.MethodGet:
		w.WriteHeader(http.StatusMethodNotAllowed) // As Quay does, it knows no OAuth.
	case !known || password != Password || !strings.HasPrefix(repository+"/", path+"/"):
		w.WriteHeader(http.StatusUnauthorized)
	default:
		w.WriteHeader(http.StatusOK)
		_, _ = fmt.Fprintf(w, `{"token": %q}`, s.issue(repository, "pull"))
	}
}

func (s *tokenService) issue(repository string, actions ...string) string {
	encode := base64.RawURLEncoding.EncodeToString
	certificate, _ := pem.Decode(s.signer.PEM())
	allowed, _ := json.Marshal(actions)
	now := time.Now().Unix()
	text := encode(fmt.Appendf(nil, `{"typ": "JWT", "alg": "ES256", "x5c": [%q]}`, base64.StdEncoding.EncodeToString(certificate.Bytes))) + "." +
		encode(fmt.Appendf(nil, `{"iss": %q, "aud": %[1]q, "nbf": %d, "exp": %d, "access": [{"type": "repository", "name": %q, "actions": %s}]}`,
			service, now, now+3600, repository, allowed))
	key, _ := keyutil.ParsePrivateKeyPEM(s.signer.KeyPEM())
	hash := sha256.Sum256([]byte(text))
	first, second, _ := ecdsa.Sign(rand.Reader, key.(*ecdsa.PrivateKey), hash[:])
	token := text + "." + encode(append(first.FillBytes(make([]byte, 32)), second.FillBytes(make([]byte, 32))...))
	s.all.Store(token, true)
	return token
}

func (s *tokenService) issued(token string) bool {
	_, found := s.all.Load(token)
	return found
}
