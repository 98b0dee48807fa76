package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/winch-operator/winch/test/simhost"
)

// payloadFiles is the layout of /payload in upstream's image, in which each file is an archive of its own.
var payloadFiles = []string{
	"kube-node/kubelet.exe",
	"kube-node/kube-proxy.exe",
	"kube-node/kube-log-runner.exe",
	"containerd/containerd.exe",
	"containerd/containerd-shim-runhcs-v1.exe",
	"hybrid-overlay-node.exe",
	"cni/win-overlay.exe",
	"cni/win-bridge.exe",
	"cni/host-local.exe",
	"windows-exporter/windows_exporter.exe",
	"csi-proxy/csi-proxy.exe",
	"azure-cloud-node-manager.exe",
	"ecr-credential-provider.exe",
}

// PayloadFile gives the bytes of one of a release's executables, such as kubelet.exe.
func (s *Sandbox) PayloadFile(release Release, name string) []byte {
	executable := simhost.Executable{Name: name, Variant: release.Variants[name], Size: s.options.PayloadMB << 20 / len(payloadFiles)}
	executable.Real = s.realPrograms[name]
	switch name {
	case "kubelet.exe":
		executable.Version, executable.Broken = release.KubeletVersion, release.BrokenKubelet
	case "win-overlay.exe":
		executable.Broken = release.BrokenCNI
	case "kube-proxy.exe":
		executable.Version = release.KubeletVersion
	}
	return executable.Bytes()
}

func (s *Sandbox) writePayload(dir string, release Release) error {
	var sums bytes.Buffer
	for _, file := range payloadFiles {
		name := path.Base(file)
		content := s.PayloadFile(release, name)
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(content), name)
		if err := writeArchive(filepath.Join(dir, file+".tar.gz"), name, content); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "sha256sum"), sums.Bytes(), 0o600)
}

func writeArchive(target, name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	// Compressing the real programs would take seconds, and the stand-ins do not compress.
	compressed, _ := gzip.NewWriterLevel(file, gzip.NoCompression)
	archive := tar.NewWriter(compressed)
	headerErr := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))})
	_, err = archive.Write(content)
	return errors.Join(headerErr, err, archive.Close(), compressed.Close(), file.Close())
}
