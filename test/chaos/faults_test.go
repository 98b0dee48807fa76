//go:build linux

package chaos

// fault is one kind of thing that goes wrong.
type fault struct {
	name string
	cue  cue
	// copies of it are dealt in every so many rounds, by default in each.
	copies, every int
	// slow says that Winch takes ten seconds or more to notice it or to get over it.
	slow bool
	// strike does the harm and gives what puts it right, or does nothing and gives nil if the moment does not fit.
	strike func(*campaign, blow) (mend func())
}

// selfMending is the mend of a fault that leaves the rest to Winch.
func selfMending() {}

var faults = []fault{
	{name: "operator killed", cue: midWrite, copies: 1, strike: killLeader},
	{name: "operator killed", cue: midSwap, copies: 1, strike: killLeader},
	{name: "operator killed", cue: midUpload, copies: 1, every: 2, strike: killLeader},
	{name: "operator down for long", cue: midSwap, copies: 1, every: 5, slow: true, strike: killReplicas},
	{name: "lease lost, leader cut off", cue: midCommand, copies: 1, every: 2, slow: true, strike: cutOffLease},
	{name: "lease lost, leader frozen", cue: midWrite, copies: 1, every: 3, slow: true, strike: freezeLeader},

	{name: "API conflict", cue: midWrite, copies: 14, strike: conflict},
	{name: "API timeout, write dropped", cue: midWrite, copies: 10, strike: dropWrite},
	{name: "API timeout, write stored", cue: midWrite, copies: 10, strike: dropAnswer},
	{name: "API watches lag", cue: midWrite, copies: 4, strike: holdWatches},
	{name: "API server down", cue: midSwap, copies: 1, every: 4, slow: true, strike: stopAPIServer},

	{name: "SSH cut", cue: midCommand, copies: 8, strike: cutSSH},
	{name: "SSH cut", cue: midUpload, copies: 8, strike: cutSSH},
	{name: "SSH cut", cue: midSwap, copies: 3, strike: cutSSH},
	{name: "SSH hung", cue: midCommand, copies: 1, slow: true, strike: hangSSH},
	{name: "SSH hung", cue: midUpload, copies: 1, slow: true, strike: hangSSH},
	{name: "SSH slow", cue: midCommand, copies: 4, strike: slowSSH},
	{name: "SSH slow", cue: midUpload, copies: 4, strike: slowSSH},

	{name: "agent killed", cue: midSwap, copies: 5, strike: killAgent},
	{name: "agent killed", cue: midStep, copies: 5, strike: killAgent},
	{name: "power lost", cue: midSwap, copies: 3, strike: cutPower},
	{name: "power lost", cue: midStep, copies: 4, strike: cutPower},
	{name: "power lost for long", cue: midSwap, copies: 1, every: 3, slow: true, strike: cutPowerForLong},
	{name: "disk full", cue: midUpload, copies: 2, strike: fillDisk},
	{name: "disk full", cue: midStep, copies: 3, strike: fillDisk},
	{name: "file damaged", cue: midStep, copies: 10, strike: damageFile},
	{name: "host answers garbage", cue: midUpload, copies: 3, strike: answerGarbage},
	{name: "host answers without end", cue: midUpload, copies: 2, strike: answerWithoutEnd},
	{name: "host reimaged, with a new key", cue: midCommand, copies: 1, strike: reimage},

	{name: "Node deleted", cue: midStep, copies: 3, strike: deleteNode},
	{name: "record deleted or garbled", cue: midStep, copies: 3, strike: loseRecord},
	{name: "state annotation edited", cue: midStep, copies: 10, strike: editState},
	{name: "record's label removed", cue: midStep, copies: 2, strike: unlabelRecord},
	{name: "input deleted or garbled", cue: midCommand, copies: 4, strike: spoilInput},
	{name: "rollout's state deleted or garbled", cue: midCommand, copies: 3, strike: spoilRollout},
	{name: "managed Secret deleted", cue: midCommand, copies: 3, strike: deleteManagedSecret},
	{name: "keyring deleted", cue: midCommand, copies: 1, strike: deleteKeyring},

	{name: "health check deletes a Machine", cue: midSwap, copies: 1, every: 2, slow: true, strike: failHealthCheck},
	{name: "disruption budget blocks", cue: midDrain, copies: 2, strike: blockEvictions},
	{name: "pod bound in mid-drain", cue: midDrain, copies: 2, strike: bindPod},
	{name: "node uncordoned before its restart", cue: midRestart, copies: 1, strike: uncordon},
}
