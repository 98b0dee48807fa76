// Package realnode tests Winch on a node of real programs: the agent, kubelet.exe and containerd.exe under Wine,
// behind OpenSSH. No test starts one of them: that is the agent's work.
package realnode
