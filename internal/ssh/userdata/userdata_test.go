package userdata

import (
	"crypto/rsa"
	"math/big"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/ssh/sshkey"
)

func TestEachPlatformGetsItsFormWithinTheSmallestSizeLimit(t *testing.T) {
	const awsLimit = 16_000
	largestKey, err := ssh.NewPublicKey(&rsa.PublicKey{N: new(big.Int).Lsh(big.NewInt(1), 16383), E: 65537})
	require.NoError(t, err)
	for _, platform := range []configv1.PlatformType{"AWS", "Azure", "GCP", "VSphere", "Nutanix", "None"} {
		text := string(Script(platform, largestKey))
		assert.Less(t, len(text), awsLimit)
		assert.Contains(t, text, "'"+sshkey.Line(largestKey)+"'")
		assert.NotRegexp(t, `[^\n -~]`, text, "Windows PowerShell reads a script as ANSI")
		assert.Equal(t, platform != "GCP", strings.HasPrefix(text, "<powershell>\n"))
		assert.Equal(t, platform != "GCP", strings.HasSuffix(text, "\n</powershell>\n<persist>true</persist>\n"))
		assert.Equal(t, platform == "AWS", strings.Contains(text, "EC2Launch"))
	}
}
