// Package wine runs Windows executables in a throwaway Wine prefix, behind the real OpenSSH server if need be.
// A Host is such a prefix with stand-ins for what Wine lacks of Windows Server, so that it can become a node.
package wine
