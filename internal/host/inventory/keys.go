package inventory

// OldKey is a former cloud-private-key, with the names of the hosts that have yet to move from it.
type OldKey struct {
	Hash    string
	Holders []string
}

// OnOldKey reports whether a host has yet to move to the current login key.
func (i Inventory) OnOldKey(host Host) bool {
	return host.Applied.Key != "" && i.Fleet.Target.Key != "" && host.Applied.Key != i.Fleet.Target.Key
}

// OldKeys gives those of the keyring's hashes that are not the current key's.
func (i Inventory) OldKeys(hashes []string) []OldKey {
	var keys []OldKey
	for _, hash := range hashes {
		if hash != i.Fleet.Target.Key {
			holders := i.Filter(func(host Host) bool { return host.Applied.Key == hash })
			keys = append(keys, OldKey{Hash: hash, Holders: Names(holders)})
		}
	}
	return keys
}
