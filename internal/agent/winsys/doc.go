// Package winsys is the agent's System on Windows Server. It calls Windows' own APIs and, for the Containers feature
// and the firewall, Windows' own tools, which it judges by exit code alone.
package winsys
