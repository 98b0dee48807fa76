// Package wine runs Windows executables in a throwaway Wine prefix, behind the real OpenSSH server if need be.
package wine
