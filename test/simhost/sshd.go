package simhost

import (
	"net"
	"syscall"

	"golang.org/x/crypto/ssh"
)

const maxSessions = 10

func (h *Host) accept(during *boot) {
	for {
		conn, err := during.listener.Accept()
		if err != nil {
			return
		}
		go h.serve(during, &link{TCPConn: conn.(*net.TCPConn), host: h})
	}
}

// stopListening frees the address at once. Closing alone does not while a child of this process, between its fork
// and its exec, holds a copy of the socket.
func stopListening(listener net.Listener) {
	if socket, err := listener.(*net.TCPListener).SyscallConn(); err == nil {
		_ = socket.Control(func(fd uintptr) { shutDown(syscall.Shutdown, fd) })
	}
	_ = listener.Close()
}

// shutDown is generic because Linux and Windows give a socket different types.
func shutDown[Socket ~int | ~uintptr](shutdown func(Socket, int) error, fd uintptr) {
	_ = shutdown(Socket(fd), syscall.SHUT_RDWR)
}

func (h *Host) serve(during *boot, l *link) {
	defer l.Close()
	door := door{h, during}
	config := &ssh.ServerConfig{
		ServerVersion:             "SSH-2.0-OpenSSH_for_Windows_9.5",
		PublicKeyCallback:         door.check,
		VerifiedPublicKeyCallback: door.open,
	}
	h.mu.Lock()
	if h.boot != during {
		h.unlock()
		return
	}
	config.AddHostKey(h.hostKey)
	h.totals.SSHConnections++
	during.links[l], l.hung = true, h.knobs.Silent
	h.unlock()
	defer func() {
		h.mu.Lock()
		defer h.unlock()
		delete(during.links, l)
		h.notify()
	}()

	_, channels, requests, err := ssh.NewServerConn(l, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	sessions := make(chan struct{}, maxSessions)
	for offered := range channels {
		if offered.ChannelType() != "session" || len(sessions) == maxSessions {
			_ = offered.Reject(ssh.Prohibited, "open failed")
			continue
		}
		channel, requests, err := offered.Accept()
		if err != nil {
			continue
		}
		sessions <- struct{}{}
		go func() {
			defer channel.Close()
			defer func() { <-sessions }()
			h.serveSession(during, channel, requests)
		}()
	}
}

// serveSession runs the one command or subsystem of a channel. There is no terminal and no interactive shell.
func (h *Host) serveSession(during *boot, channel ssh.Channel, requests <-chan *ssh.Request) {
	for request := range requests {
		var payload struct{ Text string }
		known := ssh.Unmarshal(request.Payload, &payload) == nil &&
			(request.Type == "exec" || (request.Type == "subsystem" && payload.Text == "sftp"))
		_ = request.Reply(known, nil)
		if !known {
			continue
		}
		go ssh.DiscardRequests(requests)
		var exit struct{ Status uint32 }
		if request.Type == "exec" {
			exit.Status = h.runCommand(during, payload.Text, channel)
		} else {
			h.serveSFTP(during, channel)
		}
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
		return
	}
}
