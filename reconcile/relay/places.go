package relay

import (
	"fmt"
	"sync"

	"github.com/winch-operator/winch/internal/host/record"
)

const (
	// mostReads bounds the operator's memory: for a slow listener, SSH holds up to 2 MiB of each answer.
	mostReads = 64
	// mostReadsOfHost keeps two replicas below the ten logins in progress at which sshd starts to drop connections,
	// which could be the lifecycle's.
	mostReadsOfHost = 4
)

// places counts the reads that are going on. None waits for another.
type places struct {
	mu     sync.Mutex
	total  int
	byHost map[record.Key]int
}

func (p *places) take(key record.Key) (release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.total == mostReads:
		return nil, fmt.Errorf("this replica of the operator is busy with %d reads, which is its limit: try again", mostReads)
	case p.byHost[key] == mostReadsOfHost:
		return nil, fmt.Errorf("this host is being read %d times already, which is the limit: end one of those", mostReadsOfHost)
	case p.byHost == nil:
		p.byHost = map[record.Key]int{}
	}
	p.total++
	p.byHost[key]++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.total--
		if p.byHost[key]--; p.byHost[key] == 0 {
			delete(p.byHost, key)
		}
	}, nil
}
