package simhost

import "context"

// Lock implements agent.Files.
func (p *Process) Lock(ctx context.Context) (unlock func(), err error) {
	if err := p.call(func(*Host) error { return nil }); err != nil {
		return nil, err
	}
	h := p.host
	if err := p.await(ctx, func() bool {
		free := h.boot.lockHolder == nil
		if free {
			h.boot.lockHolder = p
		}
		return free
	}); err != nil {
		return nil, err
	}
	return func() {
		h.mu.Lock()
		defer h.unlock()
		p.releaseLock()
	}, nil
}

func (p *Process) releaseLock() {
	if h := p.host; h.boot != nil && h.boot.lockHolder == p {
		h.boot.lockHolder = nil
		h.notify()
	}
}
