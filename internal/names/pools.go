package names

import (
	"cmp"
	"regexp"
	"strings"
)

const (
	// PoolLabel, on a Machine or else on its MachineSet, names the host's pool. Winch puts it on the Node.
	PoolLabel = Prefix + "pool"
	// ForgottenPools, an annotation on the fleet's ConfigMap, lists with commas the missing pools whose hosts are to go
	// on in the default pool. Winch takes a name out when that pool exists again.
	ForgottenPools = Prefix + "forgotten-pools"

	// SetupSecretType is the type of the only Secrets that a pool can send to hosts, and SetupScriptField their key.
	SetupSecretType  = "windowsmachineconfig.openshift.io/setup"
	SetupScriptField = "script.ps1"
	// PullLabel marks a pod that only pulls one of a pool's images.
	PullLabel = Prefix + "pull"
)

// Pool gives the one spelling of a pool's name. No name means the default pool.
func Pool(typed string) string { return cmp.Or(strings.ToLower(strings.TrimSpace(typed)), DefaultPool) }

var poolName = regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$`)

// IsPool reports whether a pool can have a name, which must also serve as a label's value.
func IsPool(name string) bool { return poolName.MatchString(name) }
