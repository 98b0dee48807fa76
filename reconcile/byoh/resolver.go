package byoh

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/winch-operator/winch/internal/reason"
)

const (
	lookupTimeout = 15 * time.Second
	// An answer is asked for again after answerLife, and a failure after failureLife.
	answerLife  = time.Minute
	failureLife = 3 * time.Second
)

// resolver looks names up in the background, so that a slow one delays no other entry.
type resolver struct {
	dns *net.Resolver
	// changed is called when a lookup ends with news.
	changed func()

	mu      sync.Mutex
	lookups map[string]*lookup
}

type lookup struct {
	addresses      []netip.Addr
	done, inFlight bool
	expires        time.Time
}

func newResolver(server string) *resolver {
	dns := &net.Resolver{}
	if server != "" {
		dns.PreferGo = true
		dns.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server)
		}
	}
	return &resolver{dns: dns}
}

// resolve fills in what is known of each entry's addresses, and starts the lookups that are due.
func (r *resolver) resolve(ctx context.Context, entries []entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wanted := map[string]*lookup{}
	for i := range entries {
		e := &entries[i]
		if address, err := netip.ParseAddr(e.Host); err == nil {
			e.addresses = []netip.Addr{address}
			continue
		}
		if e.Host == "" {
			continue
		}
		l := cmp.Or(r.lookups[e.Host], &lookup{})
		wanted[e.Host] = l
		if !l.inFlight && !time.Now().Before(l.expires) {
			l.inFlight = true
			go r.lookUp(ctx, e.Host, l)
		}
		e.addresses, e.pending = l.addresses, !l.done
		if l.done && len(l.addresses) == 0 {
			e.trouble = cmp.Or(e.trouble, reason.Unresolvable.Because("The name %s does not resolve to an IPv4 address. Correct the entry or its DNS record.", e.Host))
		}
	}
	r.lookups = wanted
}

func (r *resolver) lookUp(ctx context.Context, name string, l *lookup) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	// Whatever the error, all that follows from it is that there is no address.
	addresses, _ := r.dns.LookupNetIP(ctx, "ip4", name)
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	life := answerLife
	if len(addresses) == 0 {
		life = failureLife
	}
	r.mu.Lock()
	news := !l.done || !slices.Equal(addresses, l.addresses)
	*l = lookup{addresses: addresses, done: true, expires: time.Now().Add(life)}
	r.mu.Unlock()
	if news {
		r.changed()
	}
}

// nextLookup says how soon resolve may have a lookup to start. It is zero for a list with no names.
func (r *resolver) nextLookup() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.lookups) == 0 {
		return 0
	}
	soonest := answerLife
	for _, l := range r.lookups {
		soonest = min(soonest, max(time.Until(l.expires), failureLife))
	}
	return soonest
}
