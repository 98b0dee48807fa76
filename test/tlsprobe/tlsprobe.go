// Package tlsprobe finds out, by real handshakes, which clients a TLS server accepts.
package tlsprobe

import (
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"time"
)

var cbc = []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA}

var clients = []struct {
	name    string
	version uint16
	suites  []uint16
}{
	{"1.1", tls.VersionTLS11, cbc},
	{"1.2 CBC", tls.VersionTLS12, cbc},
	{"1.2 AES128", tls.VersionTLS12, []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256}},
	{"1.2 AES256", tls.VersionTLS12, []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384}},
	{"1.3", tls.VersionTLS13, nil},
}

// Expect fails unless the server accepts just the named clients, in the order "1.1", "1.2 CBC", "1.2 AES128",
// "1.2 AES256", "1.3".
func Expect(address string, want ...string) error {
	var accepted []string
	for _, client := range clients {
		config := &tls.Config{InsecureSkipVerify: true, MinVersion: client.version, MaxVersion: client.version, CipherSuites: client.suites}
		if conn, err := tls.DialWithDialer(&net.Dialer{Timeout: 30 * time.Second}, "tcp", address, config); err == nil {
			conn.Close()
			accepted = append(accepted, client.name)
		}
	}
	if !slices.Equal(accepted, want) {
		return fmt.Errorf("%s accepts %q, not %q", address, accepted, want)
	}
	return nil
}
