package record

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// Standing is how a host stands in the list.
type Standing string

const (
	// InList means that an entry names the host.
	InList Standing = "Listed"
	// Unlisted means that the list exists and certainly no longer names it.
	Unlisted Standing = "Unlisted"
)

// Listed is the data of a listed host's ConfigMap: what the list says about the host.
type Listed struct {
	// Entry is the list's key for the host.
	Entry string
	// Address is the IPv4 address that the entry last resolved to.
	Address string
	// SameAs is the address that the entry resolved to while another host had it.
	SameAs   string
	Username string
	// Port is zero for the operator's default.
	Port uint16
	// Pool is empty for the default pool.
	Pool     string
	Standing Standing
	// TroubleReason and TroubleMessage say what is wrong with the entry or the list, if anything.
	TroubleReason, TroubleMessage string
}

// ReadListed gives the data of a listed host's ConfigMap.
func ReadListed(configMap *corev1.ConfigMap) Listed {
	data := configMap.Data
	port, _ := strconv.ParseUint(data["port"], 10, 16)
	return Listed{
		Entry: data["entry"], Address: data["address"], Username: data["username"], Port: uint16(port), Pool: data["pool"],
		Standing: Standing(data["standing"]), SameAs: data["sameAs"],
		TroubleReason: data["troubleReason"], TroubleMessage: data["troubleMessage"],
	}
}

// Data is the inverse of ReadListed.
func (l Listed) Data() map[string]string {
	data := map[string]string{
		"entry": l.Entry, "address": l.Address, "username": l.Username, "port": strconv.Itoa(int(l.Port)),
		"standing":      string(l.Standing),
		"troubleReason": l.TroubleReason, "troubleMessage": l.TroubleMessage,
	}
	if l.SameAs != "" {
		data["sameAs"] = l.SameAs
	}
	if l.Pool != "" {
		data["pool"] = l.Pool
	}
	return data
}
