package simhost

import (
	"bytes"
	"io"
	"net"
	"sync"
	"time"
)

// linkSlack is how far a bounded link may run ahead or catch up, so that it need not sleep for every packet.
const linkSlack = 5 * time.Millisecond

// link is one TCP connection, over a wire that can be slow, cut or dead.
type link struct {
	*net.TCPConn
	host *Host
	// hung is guarded by the host's lock.
	hung bool

	sending sync.Mutex
	// sent is closed when the last delayed write has left.
	sent chan struct{}
}

// CutSSH resets every connection. Commands go on running.
func (h *Host) CutSSH() {
	h.mu.Lock()
	defer h.unlock()
	if h.boot != nil {
		h.cutLinks()
	}
}

// HangSSH makes every open connection go silent for good. New ones work, unless the host is Silent.
func (h *Host) HangSSH() {
	h.mu.Lock()
	defer h.unlock()
	if h.boot != nil {
		for l := range h.boot.links {
			l.hung = true
		}
	}
}

func (h *Host) cutLinks() {
	for l := range h.boot.links {
		l.cut()
	}
	clear(h.boot.links)
}

func (l *link) cut() {
	_ = l.SetLinger(0)
	_ = l.Close()
}

func (l *link) Read(into []byte) (int, error) {
	read, err := l.TCPConn.Read(into)
	wait, cut, hung := l.receive(int64(read))
	switch {
	case cut:
		l.cut()
		return 0, net.ErrClosed
	case hung:
		_, _ = io.Copy(io.Discard, l.TCPConn)
		return 0, io.EOF
	case wait > linkSlack:
		time.Sleep(wait)
	}
	return read, err
}

// receive accounts for bytes that came in, and says what becomes of them.
func (l *link) receive(count int64) (wait time.Duration, cut, hung bool) {
	h := l.host
	h.mu.Lock()
	defer h.unlock()
	h.totals.BytesReceived += count
	cut = countDown(&h.knobs.CutAfterBytes, count)
	l.hung = countDown(&h.knobs.HangAfterBytes, count) || l.hung
	if h.knobs.BitsPerSecond > 0 && h.boot != nil {
		busy := &h.boot.wireBusyUntil
		if idleSince := time.Now().Add(-linkSlack); busy.Before(idleSince) {
			*busy = idleSince
		}
		*busy = busy.Add(time.Duration(count*8) * time.Second / time.Duration(h.knobs.BitsPerSecond))
		wait = time.Until(*busy)
	}
	return wait, cut, l.hung
}

func countDown(left *int64, by int64) (reachedZero bool) {
	if *left <= 0 {
		return false
	}
	*left = max(0, *left-by)
	return *left == 0
}

// Write puts the whole round trip on the way out, where there is little data to hold back.
func (l *link) Write(data []byte) (int, error) {
	l.host.mu.Lock()
	hung, delay := l.hung, l.host.knobs.RoundTrip
	l.host.unlock()
	if hung {
		return len(data), nil
	}
	l.sending.Lock()
	defer l.sending.Unlock()
	previous := l.sent
	if delay == 0 {
		if previous != nil {
			<-previous
		}
		return l.TCPConn.Write(data)
	}
	held, sent := bytes.Clone(data), make(chan struct{})
	l.sent = sent
	time.AfterFunc(delay, func() {
		defer close(sent)
		if previous != nil {
			<-previous
		}
		// The reader finds out about a broken connection.
		_, _ = l.TCPConn.Write(held)
	})
	return len(data), nil
}
