package e2e

import (
	"bufio"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/controlplane"
	"github.com/winch-operator/winch/test/simhost"
	"github.com/winch-operator/winch/test/tools"
)

const kubeletLogFile = `C:\var\log\kubelet\kubelet.log`

// user is somebody who logs in with a client certificate.
type user struct{ kubeconfig string }

func (w world) newUser(name string, groups ...string) user {
	config, pair := w.ControlPlane.Anonymous(), w.ControlPlane.CA.Client(name, groups...)
	config.CertData, config.KeyData = pair.Certificate, pair.Key
	kubeconfig, err := controlplane.Kubeconfig(config)
	w.must(err)
	u := user{w.Path(name + ".kubeconfig")}
	w.must(os.WriteFile(u.kubeconfig, kubeconfig, 0o600))
	return u
}

func (w world) commandAs(u user, program, line string) *exec.Cmd {
	return w.Command(w.t.Context(), program, append(strings.Fields(line), "--kubeconfig="+u.kubeconfig)...)
}

func (w world) may(u user, program, line string) string {
	w.t.Helper()
	out, err := w.commandAs(u, program, line).CombinedOutput()
	require.NoError(w.t, err, "%s: %s", line, out)
	return string(out)
}

func (w world) mayNot(u user, program, line, refusal string) {
	w.t.Helper()
	out, err := w.commandAs(u, program, line).CombinedOutput()
	assert.Error(w.t, err, line)
	assert.Contains(w.t, strings.ToLower(string(out)), refusal, line)
}

// bindRoles runs the manual's own commands.
func (w world) bindRoles() {
	manual, err := os.ReadFile(filepath.Join(tools.Root(), "docs", "on-call.md"))
	w.must(err)
	for _, block := range shellBlock.FindAllStringSubmatch(string(manual), -1) {
		for line := range strings.Lines(block[1]) {
			w.kubectl(strings.Fields(line)[1:]...)
		}
	}
}

func (w world) appendLog(host *sandbox.Host, text string) {
	w.must(host.Spawn(`C:\Windows\System32\cmd.exe`).AppendFile(kubeletLogFile, []byte(text+"\r\n")))
}

func TestOnCall(t *testing.T) {
	const proxyPassword, mirrorPassword = "pr0xy-pa55word", "m1rror-pa55word"
	login := base64.StdEncoding.EncodeToString([]byte("mirror:" + mirrorPassword))
	// The window is open for one minute, half a day from now.
	window := fmt.Sprintf("--maintenance-window=0 %d * * *", (time.Now().UTC().Hour()+12)%24)
	w := newWorld(t, sandbox.Options{BYOH: 1, OperatorArgs: []string{window, "--maintenance-duration=1m"}})
	w.setProxy(`"httpsProxy":"http://bob:` + proxyPassword + `@proxy.sandbox.test:3128"`)
	w.kubectl("patch", "secret", "pull-secret", "-n", "openshift-config", "--type=merge", "-p",
		fmt.Sprintf(`{"stringData":{".dockerconfigjson":%q}}`, `{"auths":{"mirror.sandbox.test":{"auth":"`+login+`"}}}`))
	w.apply(`{"apiVersion": "config.openshift.io/v1", "kind": "ImageDigestMirrorSet", "metadata": {"name": "mirror"},
		"spec": {"imageDigestMirrors": [{"source": "source.sandbox.test/app", "mirrors": ["mirror.sandbox.test/app"]}]}}`)
	w.bindRoles()
	viewer, steerer, stranger := w.newUser("ann", "developers"), w.newUser("bo", "on-call"), w.newUser("cy")
	hosts := w.joinFleet(1)
	listed := w.BYOH[0]
	machine := hosts[slices.IndexFunc(hosts, func(host *sandbox.Host) bool { return host != listed })]
	own := " -n " + sandbox.Namespace

	w.step("logs reads a paused host whose kubelet is dead, and the request is audited", func(w world) {
		w.may(steerer, "oc-winch", "pause "+listed.IP())
		w.awaitHost(listed, "Ready", "Paused")
		listed.Tune(func(k *simhost.Knobs) { k.FailingServices = []string{"kubelet"} })
		w.must(listed.CrashService("kubelet"))
		w.appendLog(listed, "last words \x1b[2J")
		assert.Contains(w.t, w.may(viewer, "oc-winch", "logs "+listed.IP()+" --since 1h"), "starting\nlast words \\x1b[2J\n")
		assert.Regexp(w.t, `Error Service Control Manager 7034: Dienst "kubelet"`, w.may(viewer, "oc-winch", "logs "+listed.IP()+" system"))
		assert.Contains(w.t, w.may(steerer, "oc-winch", "logs "+listed.IP()+" winch-agent"), "installed the agent")
		w.mayNot(stranger, "oc-winch", "logs "+listed.IP(), "forbidden")
		w.await("the audit log", func() error {
			requests, err := w.Audit()
			if !slices.ContainsFunc(requests, func(r sandbox.Request) bool {
				return r.User.Name == "ann" && strings.Contains(r.URI, listed.IP()+"/System/")
			}) {
				return fmt.Errorf("it has no such request: %w", err)
			}
			return nil
		})
		listed.Tune(func(k *simhost.Knobs) { k.FailingServices = nil })
		w.may(steerer, "oc-winch", "resume --all")
		w.may(viewer, "oc-winch", "wait --pool default --timeout 2m")
	})

	w.step("a pod that connects to the operator gets nothing", func(w world) {
		path := "/hosts/machine/" + machine.Machine + "/kubelet/tail=1/since=0/follow=false"
		get := func(header, token string) (int, string) {
			request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, "https://"+w.Operator.WebhookAddress.String()+path, nil)
			w.must(err)
			request.Header.Set(header, strings.TrimSpace(token))
			response, err := (&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}).RoundTrip(request)
			w.must(err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			w.must(err)
			return response.StatusCode, string(body)
		}
		token := func(line string) string { return w.kubectl(strings.Fields("create token --duration 10m " + line)...) }
		w.kubectl("create", "serviceaccount", "winch-logs", "-n", "default")
		// The policy for tickets holds neither another namespace nor the maker of pull Secrets.
		token("winch-logs -n default")
		pullToken := token("winch-logs --as-group system:masters --as system:serviceaccount:openshift-infra:serviceaccount-pull-secrets-controller" + own)
		for what, sent := range map[string][2]string{
			"no ticket":                   {"X-Remote-User", "system:admin"},
			"a made-up one":               {"Winch-Ticket", "ticket"},
			"a pod's own token":           {"Winch-Ticket", token("default -n default")},
			"an account of the same name": {"Winch-Ticket", token("winch-logs -n default --audience winch:" + path)},
			"the pull Secret's token":     {"Winch-Ticket", pullToken},
			"another account":             {"Winch-Ticket", token("winch --audience winch:" + path + own)},
			"another request's ticket":    {"Winch-Ticket", token("winch-logs --audience winch:/hosts/other" + own)},
		} {
			code, body := get(sent[0], sent[1])
			assert.Equal(w.t, "403 the request has no valid ticket\n", fmt.Sprint(code, " ", body), what)
		}
		_, body := get("Winch-Ticket", token("winch-logs --audience winch:"+path+own))
		assert.Contains(w.t, body, `"end":true`, "only the ticket was lacking")
	})

	w.step("either of two replicas answers", func(w world) {
		standby, err := w.AddReplica(w.t.Context())
		w.must(err)
		before := len(w.logged("Reading from a host"))
		w.until("both replicas to have answered", func() bool {
			assert.Contains(w.t, w.may(viewer, "oc-winch", "logs --all containerd"), "["+machine.Machine+"] ")
			log, err := os.ReadFile(standby.LogPath())
			return err == nil && strings.Contains(string(log), "Reading from a host") && len(w.logged("Reading from a host")) > before
		})
		standby.Stop()
	})

	w.step("the roles reach no Secret, and write nothing but requests", func(w world) {
		for _, u := range []user{viewer, steerer} {
			w.may(u, "oc-winch", "status --all")
			w.may(u, "oc-winch", "describe -l kubernetes.io/os=windows")
			w.may(u, "oc-winch", "version")
			w.mayNot(u, "oc-winch", "retire-key", "forbidden")
			for _, line := range []string{
				"get secret cloud-private-key" + own, "get secrets -A", "get configmaps -n default", "get configmaps -n openshift-config",
				"create token winch" + own, "create token winch-logs --duration 10m" + own, "create token winch-logs --audience winch:/ --duration 1h" + own,
				"create configmap more" + own, "delete configmap winch-fleet" + own, "label node " + w.node(listed).Name + " a=b",
				`patch configmap windows-instances -p {"data":{"more.sandbox.test":"username=a"}}` + own,
				"annotate --overwrite configmap " + w.record(listed).GetName() + " " + sandbox.Prefix + "ssh-host-key=AAAA" + own,
				"annotate configmap " + w.record(listed).GetName() + " " + sandbox.Prefix + "memory-" + own,
				"label machine " + machine.Machine + " " + sandbox.Prefix + "pool=web -n " + sandbox.MachineNamespace,
				"patch machine " + machine.Machine + ` --type merge -p {"spec":{"providerID":"other"}} -n ` + sandbox.MachineNamespace,
			} {
				w.mayNot(u, "kubectl", line, "forbidden")
			}
			assert.Regexp(w.t, `windowspools\S* +\[\] +\[\] +\[get list watch\]`, w.may(u, "kubectl", "auth can-i --list"+own))
		}
		for _, line := range []string{"reboot --all", "maintenance " + listed.IP(), "pause", "pause " + machine.Machine} {
			w.mayNot(viewer, "oc-winch", line, "forbidden")
		}
		w.mayNot(viewer, "oc-winch", "patch "+listed.IP(), "forbidden")
		for _, line := range []string{"patch --all --now", "patch --all --cancel", "wait --timeout 2m"} {
			w.may(steerer, "oc-winch", line)
		}
		for _, line := range []string{"pause", "resume", "trust-host-key " + listed.IP() + " SHA256:" + strings.Repeat("A", 43)} {
			w.may(steerer, "oc-winch", line)
		}
	})

	w.step("--now passes the window but not the budget, and --cancel withdraws", func(w world) {
		reboots := machine.Show().Reboots
		w.may(steerer, "oc-winch", "reboot --all")
		w.awaitAll(2, "Ready", "WaitingForWindow")
		w.may(steerer, "oc-winch", "reboot --all --cancel")
		w.awaitAll(2, "Ready", "UpToDate")

		w.may(steerer, "oc-winch", "maintenance --now "+listed.IP())
		w.may(viewer, "oc-winch", "wait --for maintenance --timeout 2m "+listed.IP())
		w.may(steerer, "oc-winch", "reboot --now "+machine.Machine)
		w.awaitHost(machine, "Ready", "WaitingForSlot")
		assert.Equal(w.t, reboots, machine.Show().Reboots)

		follower := w.commandAs(viewer, "oc-winch", "logs -f --tail 1 "+machine.Machine)
		out, err := follower.StdoutPipe()
		w.must(err)
		w.must(follower.Start())
		lines := bufio.NewScanner(out)
		require.True(w.t, lines.Scan())
		w.appendLog(machine, "news")
		require.True(w.t, lines.Scan())
		assert.Equal(w.t, "news", lines.Text())

		w.may(steerer, "oc-winch", "maintenance --end "+listed.IP())
		w.may(viewer, "oc-winch", "wait --timeout 2m")
		assert.Equal(w.t, reboots+1, machine.Show().Reboots, "a log that is followed holds up no restart")
		assert.Error(w.t, follower.Wait())
	})

	w.step("logs reads a host that has no Node", func(w world) {
		stuck, err := w.AddHost(func(config *simhost.Config) { config.Knobs.Build = 14393 })
		w.must(err)
		w.must(w.List(w.t.Context(), listed, stuck))
		w.until("the host to be refused", func() bool { return w.record(stuck).Reason == "UnsupportedWindows" })
		assert.Contains(w.t, w.may(viewer, "oc-winch", "logs "+stuck.IP()+" System"), "6005")
		stuck.Off()
	})

	w.step("gather writes all that it can reach, and no secret", func(w world) {
		secret := func(namespace, name, field string) string {
			var found corev1.Secret
			w.must(w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &found))
			require.NotEmpty(w.t, found.Data[field])
			return string(found.Data[field])
		}
		token := secret("openshift-machine-config-operator", "node-bootstrapper-token", "token")
		exporterKey := secret(sandbox.Namespace, "windows-machine-config-operator-tls", "tls.key")
		secrets := []string{proxyPassword, mirrorPassword, login, token, strings.Split(exporterKey, "\n")[1], strings.Split(string(w.Key.PEM), "\n")[3]}
		w.appendLog(machine, "a careless program says "+strings.Join(secrets[:4], " and ")+"\n"+exporterKey)

		dir := w.t.TempDir()
		out := w.may(viewer, "oc-winch", "gather --dest "+filepath.Join(dir, "b.tar.gz"))
		assert.Regexp(w.t, `(?s)\[3/3\].*with 2 of 3 hosts\nNot reached: 127\..*cannot log in`, out)
		unpacked, err := exec.CommandContext(w.t.Context(), "tar", "-C", dir, "-xzf", filepath.Join(dir, "b.tar.gz")).CombinedOutput()
		require.NoError(w.t, err, "%s", unpacked)
		files := map[string]string{}
		w.must(fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
			content, _ := os.ReadFile(filepath.Join(dir, path))
			files[path] = string(content)
			return err
		}))
		at := "hosts/" + machine.Machine + "/"
		for file, want := range map[string]string{
			"summary.txt": "Not reached", "doctor.txt": "ok    operator", "records.yaml": "kind: Machine", "nodes.yaml": w.node(listed).Name,
			"operator/winch-replicas.log": "Reading from a host", "events.yaml": "kind: Event", "pools.yaml": "kind: List", at + "kubelet.log": "a careless program says [redacted] and",
			at + "spec.json": "HTTPS_PROXY=[redacted]", at + "services.json": `"Running": true`, at + "network.json": "OVNKubernetesHybridOverlayNetwork",
		} {
			assert.Contains(w.t, files[file], want, file)
		}
		for service := range listed.Show().Services {
			if service != "sshd" {
				assert.Contains(w.t, files["hosts/"+listed.IP()+"/"+service+".log"], "start", service)
			}
		}
		for file, content := range files {
			for i, secret := range secrets {
				assert.False(w.t, strings.Contains(content, secret), "%s holds secret %d", file, i)
			}
		}
	})

	w.step("the role for steering forgets a host, and a stopped operator is named", func(w world) {
		listed.Off()
		w.must(w.List(w.t.Context()))
		w.may(steerer, "oc-winch", "forget "+listed.IP())
		w.may(viewer, "oc-winch", "wait --for gone --timeout 2m "+listed.IP())
		w.Operator.Stop()
		w.mayNot(viewer, "oc-winch", "logs "+machine.Machine, "the operator does not answer")
	})
}
