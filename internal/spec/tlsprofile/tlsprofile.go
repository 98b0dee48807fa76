// Package tlsprofile puts the cluster's TLS security profile in Go's terms.
package tlsprofile

import (
	"cmp"
	"crypto/tls"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
)

// Profile is what a server accepts. The zero value leaves that to the server.
type Profile struct {
	MinVersion uint16 `json:"minVersion,omitempty"`
	// Suites are those of TLS 1.2 and older. Go has no way to restrict those of TLS 1.3.
	Suites []uint16      `json:"suites,omitempty"`
	Groups []tls.CurveID `json:"groups,omitempty"`
}

var (
	versions = map[configv1.TLSProtocolVersion]uint16{
		configv1.VersionTLS10: tls.VersionTLS10, configv1.VersionTLS11: tls.VersionTLS11,
		configv1.VersionTLS12: tls.VersionTLS12, configv1.VersionTLS13: tls.VersionTLS13,
	}
	// suites has OpenSSL's name of each suite that Go holds secure. The exporter refuses to start with any other.
	suites = map[string]uint16{
		"ECDHE-ECDSA-AES128-GCM-SHA256": tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
		"ECDHE-ECDSA-AES256-GCM-SHA384": tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
		"ECDHE-ECDSA-CHACHA20-POLY1305": tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
		"ECDHE-ECDSA-AES128-SHA":        tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA,
		"ECDHE-ECDSA-AES256-SHA":        tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA,
		"ECDHE-RSA-AES128-GCM-SHA256":   tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
		"ECDHE-RSA-AES256-GCM-SHA384":   tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
		"ECDHE-RSA-CHACHA20-POLY1305":   tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
		"ECDHE-RSA-AES128-SHA":          tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA,
		"ECDHE-RSA-AES256-SHA":          tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA,
	}
	groups = map[configv1.TLSGroup]tls.CurveID{
		configv1.TLSGroupX25519: tls.X25519, configv1.TLSGroupX25519MLKEM768: tls.X25519MLKEM768,
		configv1.TLSGroupSecP256r1: tls.CurveP256, configv1.TLSGroupSecP384r1: tls.CurveP384, configv1.TLSGroupSecP521r1: tls.CurveP521,
		configv1.TLSGroupSecP256r1MLKEM768: tls.SecP256r1MLKEM768, configv1.TLSGroupSecP384r1MLKEM1024: tls.SecP384r1MLKEM1024,
	}
)

// Of gives the cluster's profile, and those of its ciphers that stay off. A cluster that sets none gives the zero profile.
func Of(cluster *configv1.APIServer) (profile Profile, unused []string) {
	chosen := cluster.Spec.TLSSecurityProfile
	if chosen == nil || chosen.Type == "" {
		return Profile{}, nil
	}
	spec := cmp.Or(configv1.TLSProfiles[chosen.Type], configv1.TLSProfiles[configv1.TLSProfileIntermediateType])
	if chosen.Type == configv1.TLSProfileCustomType && chosen.Custom != nil {
		spec = &chosen.Custom.TLSProfileSpec
	}
	profile.MinVersion = cmp.Or(versions[spec.MinTLSVersion], tls.VersionTLS12)
	for _, cipher := range spec.Ciphers {
		switch suite := find(cipher); {
		case suite == nil:
			unused = append(unused, cipher)
		case slices.Contains(suite.SupportedVersions, tls.VersionTLS12) && profile.MinVersion < tls.VersionTLS13:
			profile.Suites = append(profile.Suites, suite.ID)
		}
	}
	// Go takes neither the order nor a repeat into account, so neither should drain a node.
	slices.Sort(profile.Suites)
	if profile.Suites = slices.Compact(profile.Suites); len(profile.Suites) == 0 {
		// To Go, no suites would mean all of its own.
		profile.MinVersion = tls.VersionTLS13
	}
	for _, group := range spec.Groups {
		if id, known := groups[group]; known {
			profile.Groups = append(profile.Groups, id)
		}
	}
	return profile, unused
}

// find takes OpenSSL's name or IANA's.
func find(cipher string) *tls.CipherSuite {
	name := strings.ToUpper(strings.TrimSpace(cipher))
	for _, suite := range tls.CipherSuites() {
		if suite.ID == suites[name] || suite.Name == name {
			return suite
		}
	}
	return nil
}

// ForHTTP2 is for a Go server that speaks HTTP/2. One that allows TLS 1.2 without the suite which HTTP/2 requires does
// not start, so such a profile is narrowed to TLS 1.3.
func (p Profile) ForHTTP2() Profile {
	if len(p.Suites) > 0 && !slices.Contains(p.Suites, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256) &&
		!slices.Contains(p.Suites, tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256) {
		p.MinVersion, p.Suites = tls.VersionTLS13, nil
	}
	return p
}

// VersionName gives the oldest version as the kubelet names it, such as VersionTLS12, or nothing.
func (p Profile) VersionName() string {
	for name, version := range versions {
		if version == p.MinVersion {
			return string(name)
		}
	}
	return ""
}

// SuiteNames gives IANA's names.
func (p Profile) SuiteNames() (names []string) {
	for _, id := range p.Suites {
		names = append(names, tls.CipherSuiteName(id))
	}
	return names
}
