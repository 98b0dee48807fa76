package contract

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNativeLogIsNoLinkToAnotherFile(t *testing.T) {
	if *standIn == "" {
		t.Skip("this writes to C:\\: on a disposable host, pass -stand-in")
	}
	h := nativeHost(t)
	link := filepath.Join(h.dir, "kubelet.log")
	require.NoError(t, os.Link(h.write(t, "kubeconfig", []byte("secret")), link))
	assert.ErrorContains(t, second(h.OpenShared(link)), "it is a link")
}
