package machineset

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/rules/finding"
)

// sample is a file of testdata. Its opening comments give its cluster and its verdict.
type sample struct {
	set           *machinev1beta1.MachineSet
	cluster       Cluster
	expect, field string
}

func load(t testing.TB, path string) sample {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	header := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^# (\w+): (.*)$`).FindAllStringSubmatch(string(text), -1) {
		header[match[1]] = match[2]
	}
	s := sample{
		cluster: Cluster{Platform: configv1.PlatformType(header["platform"]), Region: header["region"], Name: "demo-x7k2p"},
		expect:  header["expect"], field: header["field"],
	}
	require.NoError(t, yaml.Unmarshal(text, &s.set))
	return s
}

func samples(t testing.TB) map[string]sample {
	paths, err := filepath.Glob("testdata/*/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	all := map[string]sample{}
	for _, path := range paths {
		all[path] = load(t, path)
	}
	return all
}

func TestEverySampleGetsItsVerdict(t *testing.T) {
	for path, s := range samples(t) {
		findings := Check(s.set, s.cluster)
		if s.expect != string(finding.Deny) {
			assert.Empty(t, findings.With(finding.Deny), path)
		}
		if s.expect == "allow" {
			assert.Empty(t, findings, path)
		} else {
			assert.Contains(t, strings.Join(findings.With(finding.Verdict(s.expect)).Strings(), "\n"), s.field, path)
		}
	}
}

func TestWithoutAClusterTheKindGivesThePlatform(t *testing.T) {
	for path, s := range samples(t) {
		if !strings.HasSuffix(s.field, ".kind") {
			assert.Equal(t, Check(s.set, s.cluster), Check(s.set, Cluster{}), path)
		}
	}
}

func FuzzProviderSpec(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(s.set.Spec.Template.Spec.ProviderSpec.Value.Raw)
	}
	set := load(f, "testdata/valid/aws.yaml").set
	f.Fuzz(func(t *testing.T, raw []byte) {
		set.Spec.Template.Spec.ProviderSpec.Value.Raw = raw
		for platform := range kinds {
			findings := CheckChange(set, set, Cluster{Platform: platform})
			require.Empty(t, findings.With(finding.Deny))
			// The API server drops a warning that holds a control character.
			require.NotRegexp(t, `\p{Cc}`, strings.Join(findings.Strings(), ""))
		}
	})
}
