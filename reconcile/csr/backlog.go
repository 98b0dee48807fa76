package csr

import (
	"fmt"
	"maps"
	"sync"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
)

// approvalTime is how long a request may wait for a link to its Machine, or for the cloud's controller, unreported.
const approvalTime = time.Minute

// Backlog says which hosts wait for a serving certificate that nobody approves. Its zero value is empty.
type Backlog struct {
	mu       sync.Mutex
	causes   map[record.Key]reason.Cause
	listener func(record.Key)
}

// Pending says why a host's serving request is not approved. It is zero for a host that waits for none.
func (b *Backlog) Pending(key record.Key) reason.Cause {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.causes[key]
}

// OnChange sets the function to call whenever Pending has a new answer for a host. It must not block.
func (b *Backlog) OnChange(listener func(record.Key)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listener = listener
}

func (b *Backlog) set(causes map[record.Key]reason.Cause) {
	b.mu.Lock()
	before, listener := b.causes, b.listener
	b.causes = causes
	b.mu.Unlock()
	if listener == nil {
		return
	}
	either := maps.Clone(causes)
	maps.Copy(either, before)
	for key := range either {
		if before[key] != causes[key] {
			listener(key)
		}
	}
}

// latestServing gives each user's last serving request. A kubelet waits only on that one, and leaves the others pending.
func latestServing(requests []certificatesv1.CertificateSigningRequest) map[string]*certificatesv1.CertificateSigningRequest {
	latest := map[string]*certificatesv1.CertificateSigningRequest{}
	for i := range requests {
		request := &requests[i]
		if last := latest[request.Spec.Username]; request.Spec.SignerName == certificatesv1.KubeletServingSignerName && (last == nil || follows(request, last)) {
			latest[request.Spec.Username] = request
		}
	}
	return latest
}

// follows orders two requests. Times are whole seconds; within one, an answered request counts as the later.
func follows(a, b *certificatesv1.CertificateSigningRequest) bool {
	switch {
	case !a.CreationTimestamp.Equal(&b.CreationTimestamp):
		return b.CreationTimestamp.Before(&a.CreationTimestamp)
	case pending(a) != pending(b):
		return pending(b)
	default:
		return a.Name > b.Name
	}
}

func (h *host) explain(name string, r request) reason.Cause {
	why := "Winch cannot match it to the host's Node"
	if h.machine != nil {
		why = "The cluster's machine approver has left it, as it does when a name in it is not among the Machine's addresses"
	} else if foreign := h.foreignNames(r); len(foreign) > 0 {
		why = fmt.Sprintf("Winch cannot show that %.253q belongs to this host", foreign[0])
	}
	return reason.ServingCertificatePending.Because("The kubelet's request for a serving certificate is not approved, and `oc logs` and "+
		"`oc exec` fail without one. %s. Check the names with `oc describe csr %s`, and if they are right run `oc adm certificate approve %[2]s`.", why, name)
}
