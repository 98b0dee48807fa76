package simhost

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"
	"slices"

	"github.com/winch-operator/winch/internal/hostspec"
)

// set makes a system call that changes a setting.
func (p *Process) set(setting string, change func(h *Host)) error {
	return p.call(func(h *Host) error {
		change(h)
		h.record(Event{Kind: SettingChanged, Subject: setting})
		return nil
	})
}

// Roots implements agent.Security.
func (p *Process) Roots() (roots [][]byte, err error) {
	err = p.call(func(h *Host) error {
		roots = slices.Clone(h.roots)
		return nil
	})
	return roots, err
}

// AddRoot implements agent.Security.
func (p *Process) AddRoot(der []byte) error {
	if _, err := x509.ParseCertificate(der); err != nil {
		return fmt.Errorf("adding a root: %w", err)
	}
	return p.set("roots", func(h *Host) { h.roots = append(without(h.roots, der), bytes.Clone(der)) })
}

// RemoveRoot implements agent.Security.
func (p *Process) RemoveRoot(der []byte) error {
	return p.set("roots", func(h *Host) { h.roots = without(h.roots, der) })
}

func without(roots [][]byte, der []byte) [][]byte {
	return slices.DeleteFunc(roots, func(root []byte) bool { return bytes.Equal(root, der) })
}

// OpenPort implements agent.Security.
func (p *Process) OpenPort(_ context.Context, port hostspec.Port) error {
	return p.set("firewall", func(h *Host) { h.firewall[port.Rule] = port.Number })
}

// ClosePort implements agent.Security.
func (p *Process) ClosePort(_ context.Context, port hostspec.Port) error {
	return p.set("firewall", func(h *Host) { delete(h.firewall, port.Rule) })
}

// SetDefenderExclusion implements agent.Security.
func (p *Process) SetDefenderExclusion(_ context.Context, executable string, excluded bool) error {
	return p.set("Defender", func(h *Host) {
		if excluded {
			h.exclusions[executable] = true
		} else {
			delete(h.exclusions, executable)
		}
	})
}
