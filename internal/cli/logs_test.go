package cli

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/winch-operator/winch/internal/hostspec"
)

// relay stands in for the API server and the operator. Each host gives the answer under the name of its record.
func (w *world) relay(answers map[string]string) (queries chan string) {
	const api = "/api/v1/namespaces/" + namespace
	mux, queries := http.NewServeMux(), make(chan string, 100)
	mux.HandleFunc("POST "+api+"/serviceaccounts/winch-logs/token", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		fmt.Fprint(out, `{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest","status":{"token":"ticket"}}`)
	})
	mux.HandleFunc(api+"/services/{service}/proxy/hosts/{kind}/{name}/{query...}", func(out http.ResponseWriter, request *http.Request) {
		queries <- request.PathValue("query")
		fmt.Fprint(out, answers[request.PathValue("name")])
	})
	mux.HandleFunc(api+"/pods/{pod}/log", func(out http.ResponseWriter, request *http.Request) {
		fmt.Fprintf(out, "previous=%s via http://bob:hunter2@proxy.test\n", request.FormValue("previous"))
	})
	server := httptest.NewServer(mux)
	w.t.Cleanup(server.Close)
	w.core = corev1client.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1})
	return queries
}

func frames(all ...hostspec.Frame) string {
	var text strings.Builder
	for _, frame := range all {
		_ = json.NewEncoder(&text).Encode(frame)
	}
	return text.String()
}

var end = hostspec.Frame{End: true}

func kubeletSays(text string) hostspec.Frame {
	return hostspec.Frame{File: "kubelet.log", Text: []byte(text)}
}

func TestAHostsTextCannotSteerATerminal(t *testing.T) {
	w := newWorld(t)
	w.machine("win-a")
	const hostile = "\x1b[2J\u009b\u202e\r\a"
	w.relay(map[string]string{"win-a": "a profile's \x1b[2J greeting\r\n" + frames(
		hostspec.Frame{File: "kubelet.log", Note: "a" + hostile}, kubeletSays("größe\t"+hostile+"\xff\r\nnext\n"), hostspec.Frame{Error: "b" + hostile},
	)})
	assert.Equal(t, "win-a: a [2J\ngröße\t"+`\x1b[2J\u009b\u202e\r\a`+"\ufffd\nnext\nerror: win-a: b [2J\n", w.fails("logs", "win-a"))
}

func TestLogsAsksOnlyForAKnownLog(t *testing.T) {
	w := newWorld(t)
	w.machine("win-a")
	queries := w.relay(map[string]string{"win-a": frames(end)})
	for line, want := range map[string]string{
		"node-1":                             "kubelet/tail=-1/since=0/follow=false",
		"win-a SYSTEM --tail 5 --since 1m":   "System/tail=5/since=60000/follow=false",
		"--all hybrid-overlay -f":            "hybrid-overlay-node/tail=-1/since=0/follow=true",
		"--pool default windows-exporter -f": "windows_exporter/tail=-1/since=0/follow=true",
	} {
		w.ok(strings.Fields("logs " + line)...)
		assert.Equal(t, want, <-queries)
	}
	for line, want := range map[string]string{
		"": "name a host", `win-a C:\k\kubeconfig`: "choose one of kubelet,", "win-a everything": "choose one of", "win-a kubelet more": "one service",
		"win-a --tail -2": "--tail is -2", "win-a --since -1h": "--since is -1h", "typo": "no such host",
	} {
		assert.Contains(t, w.fails(strings.Fields("logs "+line)...), want)
	}
	for i := range mostFollowed {
		w.machine(fmt.Sprint("more-", i))
	}
	assert.Contains(t, w.fails("logs", "--all", "-f"), "selects 33 hosts, and at most 32")
	assert.Empty(t, queries)
}

func TestLogsOfSeveralHostsGoOnPastOneThatFails(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		w.machine(name)
	}
	w.relay(map[string]string{
		"a": frames(kubeletSays("1\n2\n"), end), "b": frames(kubeletSays("3\n")), "c": strings.Repeat("x", hostspec.MaxFrameBytes+1), "d": frames(kubeletSays("4\n"), end),
	})
	assert.Equal(t, "[a] 1\n[a] 2\n[b] 3\nb: the answer broke off\nc: the host sent a longer line than any agent does\n[d] 4\n"+
		"error: 2 of 4 hosts could not be read\n", w.fails("logs", "--all"))
}

func unpack(t *testing.T, path string) map[string]string {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	files := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		require.True(t, filepath.IsLocal(header.Name), header.Name)
		require.NotContains(t, files, header.Name)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		files[header.Name] = string(content)
	}
}

func TestABundleHoldsWhatCouldBeHadAndListsTheRest(t *testing.T) {
	w, dest := newWorld(t), filepath.Join(t.TempDir(), "b.tar.gz")
	for _, name := range []string{"good", "dark", "climbs", "repeats", "floods"} {
		w.machine(name)
	}
	alter(w, w.listed("twin"), func(c *corev1.ConfigMap) { c.Data["entry"] = "good" })
	alter(w, w.listed("odd"), func(c *corev1.ConfigMap) { c.Data["entry"] = "../odd" })
	alter(w, nodeNamed("node-1"), func(n *corev1.Node) {
		metav1.SetMetaDataAnnotation(&n.ObjectMeta, "proxy", "http://bob:hunter2@proxy.test")
	})
	w.create(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "winch-1", Labels: map[string]string{"app.kubernetes.io/name": "winch"}},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{RestartCount: 1}}},
	})
	w.relay(map[string]string{
		"good":            frames(kubeletSays("1\x1b\n"), kubeletSays("2\n"), hostspec.Frame{File: "System.log", Error: "no events"}, end),
		"dark":            frames(hostspec.Frame{Error: "cannot log in"}),
		"climbs":          frames(hostspec.Frame{File: "../../x", Text: []byte("x")}, end),
		"repeats":         frames(kubeletSays("1\n"), hostspec.Frame{File: "spec.json"}, kubeletSays("2\n"), end),
		"floods":          strings.Repeat(frames(kubeletSays(strings.Repeat("x", 1<<17-1)+"\n")), 130) + frames(end),
		"winch-host-twin": frames(kubeletSays("twin\n"), end),
		"winch-host-odd":  frames(kubeletSays("odd\n"), end),
	})

	out := w.ok("gather", "--dest", dest)
	files := unpack(t, dest)
	assert.Contains(t, out, "[7/7] ")
	assert.Contains(t, out, "with 4 of 7 hosts")
	for _, text := range []string{out, files["summary.txt"]} {
		assert.Regexp(t, "Not reached: climbs: .*no agent has\nNot reached: dark: cannot log in\nNot reached: repeats: .*twice .after 2 files", text)
	}
	assert.Regexp(t, "hosts/floods/kubelet.log: its end is left out.*\nhosts/good/System.log: no events", files["summary.txt"])
	assert.Equal(t, 16<<20, len(files["hosts/floods/kubelet.log"]))
	assert.NotContains(t, files, "hosts/good/System.log")
	for file, want := range map[string]string{
		"hosts/good/kubelet.log": "1\\x1b\n2\n", "hosts/configmap+winch-host-twin/kubelet.log": "twin", "hosts/configmap+winch-host-odd/kubelet.log": "odd",
		"doctor.txt": "cluster", "status.txt": "7 of 7 hosts Ready", "records.yaml": "name: winch-fleet", "nodes.yaml": "http://[redacted]@proxy.test",
		"operator/winch-1.log": "previous= via http://[redacted]@", "operator/winch-1.previous.log": "previous=true",
	} {
		assert.Contains(t, files[file], want, file)
	}
	info, err := os.Stat(dest)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode().Perm())
}

func TestGatherRefusesABadDestinationBeforeItReadsAHost(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	w.machine("win-a")
	queries := w.relay(nil)
	assert.Contains(t, w.fails("gather"), "--dest")
	assert.Contains(t, w.fails("gather", "--dest", filepath.Join(dir, "notes.txt")), "must end in .tar.gz")
	assert.Contains(t, w.fails("gather", "--dest", filepath.Join(dir, "absent", "b.tar.gz")), "cannot write")
	assert.Contains(t, w.fails("gather", "typo", "--dest", filepath.Join(dir, "b.tar.gz")), "no such host")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.Empty(t, queries)
}
