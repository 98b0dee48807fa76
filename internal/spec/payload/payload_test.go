package payload_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/spec/payload"
	"github.com/winch-operator/winch/internal/spec/payload/payloadtest"
)

const (
	release = "v1.36.2+a80dac2"
	victim  = "cni/host-local.exe.tar.gz"
)

func pack(write func(*tar.Writer)) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	write(archive)
	_, _ = archive.Close(), zipped.Close()
	return packed.String()
}

func archive(contents ...string) string {
	return pack(func(w *tar.Writer) {
		for _, content := range contents {
			_ = w.WriteHeader(&tar.Header{Name: "x.exe", Size: int64(len(content))})
			_, _ = io.WriteString(w, content)
		}
	})
}

func headerOnly(header tar.Header) string {
	return pack(func(w *tar.Writer) { _ = w.WriteHeader(&header) })
}

func archived() map[string]string {
	files := map[string]string{}
	for path, content := range payloadtest.Files(release) {
		files[path+".tar.gz"] = archive(content)
		files["sha256sum"] += fmt.Sprintf("%X *./%s\r\n", sha256.Sum256([]byte(content)), path)
	}
	return files
}

func TestBothLayoutsAreOnePayloadAndArchivesTravelAsTheyAre(t *testing.T) {
	files := archived()
	plain, packed := payloadtest.Load(t, payloadtest.Files(release)), payloadtest.Load(t, files)
	assert.Equal(t, plain.Digest(), packed.Digest())
	assert.NotEqual(t, plain.Digest(), payloadtest.Load(t, payloadtest.Files("v1.36.3")).Digest())
	assert.Equal(t, release, packed.KubeletVersion())

	blob, err := packed.Blob(payload.HostLocal)
	require.NoError(t, err)
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte("MZcni/host-local.exe")))
	assert.Equal(t, hostspec.Blob{SHA256: hash, Size: int64(len(files[victim])), Archive: true}, blob)
	stream, err := packed.Open(hash)
	require.NoError(t, err)
	defer stream.Close()
	sent, err := io.ReadAll(stream)
	require.NoError(t, err)
	assert.Equal(t, files[victim], string(sent))
}

func TestADamagedPayloadIsRefusedWithTheCause(t *testing.T) {
	good := archived()[victim]
	for want, change := range map[string][2]string{
		"host-local.exe, plain or as": {victim, ""},
		"its hash is":                 {victim, archive("other")},
		"unexpected EOF":              {victim, good[:len(good)/2]},
		"invalid checksum":            {victim, good[:len(good)-8] + "12345678"},
		"invalid header":              {victim, "this is not an archive"},
		"more than one entry":         {victim, archive("a", "b")},
		"it is empty":                 {victim, archive("")},
		"not a regular file":          {victim, headerOnly(tar.Header{Name: "x", Typeflag: tar.TypeSymlink, Linkname: "y"})},
		"over the limit of 1024 MiB":  {victim, headerOnly(tar.Header{Name: "x", Size: hostspec.MaxBlobBytes + 1})},
		"line 1 of sha256sum":         {"sha256sum", "nonsense"},
		"does not list kubelet.exe":   {"sha256sum", "\n"},
		"over the limit of 64 KiB":    {"sha256sum", strings.Repeat("\n", payload.MaxSumsSize+1)},
	} {
		files := archived()
		if files[change[0]] = change[1]; change[1] == "" {
			delete(files, change[0])
		}
		_, err := payload.Load(payloadtest.Write(t, files))
		assert.ErrorContains(t, err, want)
	}
	_, err := payload.Load(payloadtest.Write(t, payloadtest.Files("unstamped")))
	assert.ErrorContains(t, err, "holds no version")
}

func TestOnlyALaterMinorVersionIsTooNew(t *testing.T) {
	assert.NoError(t, payload.CheckSkew(release, "v1.36.0"))
	assert.NoError(t, payload.CheckSkew("v1.9.0", "v1.36.0-rc.1+abc"))
	assert.ErrorContains(t, payload.CheckSkew(release, "v1.35.9"), "newer than the API server")
	assert.Error(t, payload.CheckSkew(release, ""))
}

func TestAStatedVersionStandsInForAStampThatIsMissedOrWrong(t *testing.T) {
	for _, stamped := range []string{"unstamped", "v1.2.3"} {
		files := payloadtest.Files(stamped)
		for _, text := range []string{"v1.34.3+abc", "1.34.3+abc\n", "\ufeffKubernetes v1.34.3+abc\r\n"} {
			files["kubelet-version"] = text
			assert.Equal(t, "v1.34.3+abc", payloadtest.Load(t, files).KubeletVersion(), "%q", text)
		}
		for _, text := range []string{"", "4.20", "v1.34.3\nv1.35.0"} {
			files["kubelet-version"] = text
			_, err := payload.Load(payloadtest.Write(t, files))
			assert.ErrorContains(t, err, "kubelet-version must hold one version", "%q", text)
		}
	}
}
