package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/ssh/userdata"
)

const badList = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: windows-instances\ndata:\n  10.0.0.1: Administrator\n"

func offline(t testing.TB, stdin string) *world { return &world{t: t, stdin: stdin} }

func secret(name, field string, value []byte) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData:\n  %s: %q\n", name, field, value)
}

func TestValidateGivesEachExampleTheWebhooksVerdict(t *testing.T) {
	files, err := filepath.Glob("../rules/machineset/testdata/*valid/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		header := map[string]string{}
		for _, match := range regexp.MustCompile(`(?m)^# (\w+): (.*)$`).FindAllStringSubmatch(string(text), -1) {
			header[match[1]] = match[2]
		}
		args := []string{"validate", "-f", file, "--platform", strings.ToLower(header["platform"]), "--region", header["region"]}
		code, out := offline(t, "").winch(args...)
		assert.Equal(t, header["expect"] == "deny", code != 0, out)
		assert.Contains(t, out, header["field"], file)
		code, out = offline(t, "").winch(append(args, "--strict")...)
		assert.Equal(t, header["expect"] == "allow", code == 0, out)
	}
}

func TestValidateReadsFilesAsPeopleSaveThem(t *testing.T) {
	asJSON, err := yaml.YAMLToJSON([]byte(badList))
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(badList)
	require.NoError(t, err)
	want := offline(t, badList).fails("validate", "-f", "-")
	require.Contains(t, want, "DENY standard input ConfigMap/windows-instances: data[10.0.0.1]")
	for name, text := range map[string]string{
		"CRLF":        strings.ReplaceAll("---\n"+badList+"---\n", "\n", "\r\n"),
		"BOM":         "\ufeff" + badList,
		"UTF-16":      utf16,
		"documents":   "# nothing\n---\n---\n" + badList + "--- # the end\n",
		"JSON":        "\ufeff" + string(asJSON),
		"List":        `{"apiVersion":"v1","kind":"List","items":[` + string(asJSON) + `]}`,
		"typed list":  `{"apiVersion":"v1","kind":"ConfigMapList","items":[{"metadata":{"name":"windows-instances"},"data":{"10.0.0.1":"Administrator"}}]}`,
		"flow style":  `{apiVersion: v1, kind: ConfigMap, metadata: {name: windows-instances}, data: {10.0.0.1: Administrator}}`,
		"no last end": strings.TrimSpace(badList),
	} {
		assert.Equal(t, want, offline(t, text).fails("validate", "-f", "-"), name)
	}
}

func TestValidateRefusesWhatItCannotRead(t *testing.T) {
	for text, want := range map[string]string{
		"": "holds no Kubernetes object",
		strings.Replace(badList, "windows-instances", "Windows-Instances.", 1): "`name: windows-instances`",
		strings.Replace(badList, "ConfigMap", "ConfigMpa", 1):                  "`kind: ConfigMap`",
		strings.Replace(badList, "ConfigMap", "ＣｏｎｆｉｇＭａｐ", 1):                  "`kind: ConfigMap`",
		"kind: MachineSets\napiVersion: machine.openshift.io/v1beta1\n":        "`kind: MachineSet`",
		strings.Replace(badList, "  name", "\tname", 1):                        "line 4 has a tab",
		strings.Replace(badList, "kind: ", "kind:\u00a0", 1):                   "line 2 has a tab or a non-breaking space",
		"just words":          "holds no Kubernetes object",
		badList + "---\na: [": "document 2",
		strings.Replace(badList, "ConfigMap", "configmap", 1):     "`kind: ConfigMap`",
		strings.Replace(badList, "kind: ConfigMap\n", "", 1):      "kind is missing",
		strings.Replace(badList, "Administrator", "[a]", 1):       "cannot unmarshal array",
		"kind: MachineSet\napiVersion: machine.openshift.io/v1\n": "machine.openshift.io/v1beta1",
	} {
		assert.Contains(t, offline(t, text).fails("validate", "-f", "-"), want)
	}
	assert.Contains(t, offline(t, "").fails("validate", "-f", "missing.yaml"), "DENY missing.yaml: ")
	assert.Contains(t, offline(t, "").fails("validate", "-f", t.TempDir()), "holds no Kubernetes object")
	assert.Contains(t, offline(t, "").fails("validate"), "-f")
	assert.Contains(t, offline(t, badList).fails("validate", "-f", "-", "--platform", "ibm"), "choose one of")
}

func TestValidateWalksARepository(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a/b/list.YML": badList, ".git/list.yaml": badList, "README.md": "a: [", "values.yaml": "replicas: 1", "patch.json": "[]",
		"capi.yaml": "apiVersion: cluster.x-k8s.io/v1beta1\nkind: MachineSet", "key.yaml": secret("cloud-private-key", "private-key.pem", keyPEM),
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	var out screen
	assert.Equal(t, 1, offline(t, "").run(t.Context(), &out, &screen{}, "oc-winch", "validate", "-f", dir, "-o", "json"))
	var result validation
	require.NoError(t, json.Unmarshal([]byte(out.String()), &result))
	assert.Equal(t, []int{2, 1}, []int{result.Checked, result.Skipped})
	require.Len(t, result.Findings, 1)
	assert.Equal(t, filepath.Join(dir, "a/b/list.YML"), result.Findings[0].File)
}

func TestValidateJudgesSecretsWithoutShowingThem(t *testing.T) {
	damaged := keyPEM[:len(keyPEM)/2]
	out := offline(t, secret("cloud-private-key", "private-key.pem", damaged)).fails("validate", "-f", "-")
	assert.Contains(t, out, "key-malformed")
	assert.NotContains(t, out, string(bytes.Split(damaged, []byte("\n"))[1]))

	_, other := newKey(2)
	otherKeys := secret("windows-user-data", "userData", userdata.Script(configv1.AWSPlatformType, other))
	offline(t, otherKeys).ok("validate", "-f", "-")
	w := newWorld(t)
	w.stdin = otherKeys
	assert.Contains(t, w.fails("validate", "-f", "-"), "script-other-key")
}

func TestValidateOnlyWarnsOfAFaultThatTheClusterAlreadyHolds(t *testing.T) {
	w := newWorld(t)
	w.stdin = badList
	w.fails("validate", "-f", "-")
	w.apply([]byte(strings.Replace(badList, "metadata:", "metadata:\n  namespace: "+namespace, 1)))
	assert.Contains(t, w.ok("validate", "-f", "-"), "WARN")
	w.fails("validate", "--offline", "-f", "-")
}

func TestValidateWarnsOfTheNodesThatAListWouldRemove(t *testing.T) {
	w := newWorld(t)
	alter(w, w.listed("rack"), func(host *corev1.ConfigMap) { host.Data = record.Listed{Entry: "rack", Standing: record.InList}.Data() })
	w.list("rack")
	w.stdin = strings.Replace(badList, "Administrator", "username=Administrator", 1)
	assert.Contains(t, w.ok("validate", "-f", "-"), "will drain and remove node node-1 (rack)")
}

func TestValidateRefusesNothingForAFailedLookup(t *testing.T) {
	w := newWorld(t)
	w.stdin = "apiVersion: v1\nkind: Node\nmetadata: {name: worker}"
	w.failReadsOf("worker", errForbidden)
	assert.Contains(t, w.ok("validate", "-f", "-"), "[not-checked]")
}

func TestValidateKnowsBareMetal(t *testing.T) {
	assert.Contains(t, offline(t, "").ok("validate", "--platform", "baremetal", "-f", "../rules/machineset/testdata/valid/aws.yaml"), "[platform]")
}

func FuzzValidate(f *testing.F) {
	f.Add(badList)
	f.Add(`{"kind":"List","items":[{"apiVersion":"machine.openshift.io/v1beta1","kind":"MachineSet"},null]}`)
	f.Add("apiVersion: v1\nkind: Node\nmetadata: {name: \"\\e[2J\", annotations: {windowsmachineconfig.openshift.io/a: b}}")
	f.Add(secret("windows-user-data", "userData", []byte("<powershell>")))
	f.Fuzz(func(t *testing.T, text string) {
		_, out := offline(t, text).winch("validate", "-f", "-")
		requireInert(t, out)
	})
}

func TestValidatePassesOverAHelmChartsDescription(t *testing.T) {
	assert.Contains(t, offline(t, "apiVersion: v2\nname: workers\nversion: 1.0.0\n").ok("validate", "-f", "-"), "skipped 1")
}

func TestValidateWarnsOfWhatWouldBeIgnored(t *testing.T) {
	w := newWorld(t)
	alter(w, w.listed("rack"), func(host *corev1.ConfigMap) { host.Data = record.Listed{Entry: "rack", Standing: record.InList}.Data() })
	list := strings.Replace(badList, "Administrator", "username=Administrator", 1)
	elsewhere := strings.Replace(list, "metadata:", "metadata:\n  namespace: shop", 1)
	set := string(w.openshift.WindowsMachineSet("win", 1))
	for text, want := range map[string]string{
		elsewhere: "it belongs in win-ops",
		strings.Replace(list, "windows-instances", "windows-instance", 1):                                                               "[object-name]",
		strings.Replace(elsewhere, "\ndata:", "\ndate:", 1):                                                                             `unknown field "date"`,
		strings.Replace(set, "instanceType", "instanceTpye", 1):                                                                         "write instanceType",
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: winch, annotations: {windowsmachineconfig.openshift.io/paused: ''}}}": "oc winch pause",
	} {
		w.stdin = text
		out := w.fails("validate", "--strict", "-f", "-")
		assert.Contains(t, out, want)
		assert.NotContains(t, out, "DENY")
		assert.NotContains(t, out, "will drain")
	}
	offline(t, elsewhere).ok("validate", "--strict", "-f", "-")
	offline(t, elsewhere).fails("validate", "--strict", "-f", "-", "-n", namespace)
}
