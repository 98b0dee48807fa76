package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/pki"
	"github.com/winch-operator/winch/test/simhost"
)

const kubeletCAFile = `C:\k\kubelet-ca.crt`

func TestClusterSettingsReachEveryHost(t *testing.T) {
	w := newWorld(t, sandbox.Options{BYOH: 1})
	hosts := w.joinFleet(1)
	w.startPod(hosts[0], "web")

	w.step("mirrors and their logins come and go with no drain", func(w world) {
		const file, rules = `C:\k\containerd\registries\source.sandbox.test\hosts.toml`, `C:\k\containerd\registry-rules.json`
		const password = "the-mirrors-password"
		seen, login := w.witness(), base64.StdEncoding.EncodeToString([]byte("mirror:"+password))
		setLogins := func(auths string) {
			w.kubectl("patch", "secret", "pull-secret", "-n", "openshift-config", "--type=merge", "-p",
				fmt.Sprintf(`{"stringData":{".dockerconfigjson":%q}}`, `{"auths":{`+auths+`}}`))
		}
		w.apply(`{"apiVersion": "config.openshift.io/v1", "kind": "ImageDigestMirrorSet", "metadata": {"name": "mirror"},
			"spec": {"imageDigestMirrors": [{"source": "source.sandbox.test/app", "mirrors": ["mirror.sandbox.test/app"]}]}}`)
		w.awaitFile(rules, "mirror.sandbox.test", true, hosts...)
		w.awaitFile(file, "127.0.0.1", true, hosts...)
		setLogins(`"mirror.sandbox.test":{"auth":"` + login + `"}`)
		w.awaitFile(rules, password, true, hosts...)
		w.kubectl("annotate", "image.config", "cluster", sandbox.Prefix+"direct-pulls=true")
		w.awaitFile(file, login, true, hosts...)
		w.kubectl("annotate", "image.config", "cluster", sandbox.Prefix+"direct-pulls-")
		w.awaitFile(file, "127.0.0.1", true, hosts...)
		settings := config("config", "Image", "cluster", "", "")
		saved := w.fetch(settings)
		w.must(w.Client.Delete(w.t.Context(), saved))
		for _, host := range hosts {
			w.awaitHost(host, "Ready", "ClusterNotReady")
			require.Contains(w.t, hostFile(host, rules), password, "the rules stay while one of their inputs is missing")
			require.Contains(w.t, host.Show().Files, file)
		}
		w.mend(settings, saved)
		setLogins("")
		w.awaitFile(rules, password, false, hosts...)
		w.kubectl("delete", "imagedigestmirrorset", "mirror")
		for _, host := range hosts {
			w.until("the mirror's file to go", func() bool { return !slices.Contains(host.Show().Files, file) })
			require.Empty(w.t, host.Exposed(login))
			require.Empty(w.t, host.Exposed(password))
		}
		require.Empty(w.t, w.logged(login))
		require.Empty(w.t, w.logged(password))
		w.awaitSettled(2)
		seen.requireUndisturbed()
	})

	w.step("the kubelet's client CA is the cluster's, byte for byte", func(w world) {
		seen, next := w.witness(), pki.NewAuthority("next").PEM()
		for _, host := range hosts {
			require.Equal(w.t, string(w.CA), hostFile(host, kubeletCAFile))
		}
		w.setKubeletCA(slices.Concat(w.CA, next))
		w.awaitKubeletCA(slices.Concat(w.CA, next), hosts...)
		w.setKubeletCA(next)
		w.awaitKubeletCA(next, hosts...)
		seen.requireUndisturbed()
	})

	w.step("a change that is taken back before the host has answered does not stay on it", func(w world) {
		w.awaitSettled(2)
		host, mistake := hosts[0], pki.NewAuthority("mistake").PEM()
		right := []byte(hostFile(host, kubeletCAFile))
		host.Tune(func(knobs *simhost.Knobs) { knobs.RoundTrip = 100 * time.Millisecond })
		w.setKubeletCA(mistake)
		w.awaitKubeletCA(mistake, host)
		w.Operator.Kill()
		host.Tune(func(knobs *simhost.Knobs) { knobs.RoundTrip = 0 })
		w.setKubeletCA(right)
		w.reviveOperator()
		w.awaitKubeletCA(right, hosts...)
		w.awaitSettled(2)
	})

	w.step("the exporter gets a renewed certificate", func(w world) {
		const name = "windows-machine-config-operator-tls"
		seen, old := w.witness(), w.secretNamed(sandbox.Namespace, name)
		w.must(w.Client.Delete(w.t.Context(), old))
		w.until("a new certificate", func() bool { return w.secretNamed(sandbox.Namespace, name).UID != "" })
		renewed := w.secretNamed(sandbox.Namespace, name)
		require.NotEqual(w.t, old.Data, renewed.Data)
		w.awaitFile(`C:\k\tls\certs\tls.crt`, string(renewed.Data["tls.crt"]), true, hosts...)
		w.awaitFile(`C:\k\tls\certs\tls.key`, string(renewed.Data["tls.key"]), true, hosts...)
		seen.requireUndisturbed()
	})

	kept, dropped, foreign := pki.NewAuthority("kept").PEM(), pki.NewAuthority("dropped").PEM(), pki.NewAuthority("the host's own").PEM()
	setBundle := func(w world, bundle ...[]byte) {
		w.apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "openshift-config", "name": "user-ca"},
			"data": {"ca-bundle.crt": %q}}`, slices.Concat(bundle...)))
	}
	w.step("trusted CAs come and go, and one that the host had already stays", func(w world) {
		seen := w.witness()
		for _, host := range hosts {
			w.must(host.Spawn("certutil.exe").AddRoot(certificateDER(foreign)))
		}
		setBundle(w, kept, dropped, foreign)
		w.setProxy(`"trustedCA":{"name":"user-ca"}`)
		w.awaitRoot(dropped, true, hosts...)
		setBundle(w, kept)
		w.awaitRoot(dropped, false, hosts...)
		w.awaitSettled(2)
		w.awaitRoot(kept, true, hosts...)
		w.awaitRoot(foreign, true, hosts...)
		seen.requireUndisturbed()
	})

	w.step("a proxy restarts only the services that use it and those that depend on them, under the budget, while live changes go on", func(w world) {
		_, release := w.pinPods("slow", hosts...)
		seen := w.witness()
		w.setProxy(`"httpProxy":"http://first.sandbox.test:3128","httpsProxy":"http://first.sandbox.test:3128"`)
		w.awaitShowing(1, "DrainBlocked")
		w.awaitShowing(1, "WaitingForSlot")
		w.setKubeletCA(w.CA)
		w.awaitKubeletCA(w.CA, hosts...)
		release()
		w.awaitProxy("http://first.sandbox.test:3128", hosts...)
		seen.requireRolled(1, hosts...)
		for _, host := range hosts {
			require.Equal(w.t, []string{"containerd", "hybrid-overlay-node", "kube-proxy", "kubelet"}, seen.stopped(host))
			require.Empty(w.t, seen.journal(host, simhost.RebootOrdered))
		}
	})

	w.step("the proxy changes and is switched off", func(w world) {
		seen := w.witness()
		w.setProxy(`"httpProxy":"http://second.sandbox.test:3128"`)
		w.awaitProxy("http://second.sandbox.test:3128", hosts...)
		w.setProxy(`"httpProxy":null,"httpsProxy":null,"trustedCA":{"name":""}`)
		w.awaitProxy("", hosts...)
		w.awaitRoot(kept, false, hosts...)
		w.awaitRoot(foreign, true, hosts...)
		for _, host := range hosts {
			require.Empty(w.t, serviceEnvironment(w.t, host, "containerd"))
			require.Empty(w.t, host.Show().Variables)
		}
		seen.requireRolled(1, hosts...)
	})

	w.step("removal takes away exactly the roots that Winch added", func(w world) {
		w.setProxy(`"trustedCA":{"name":"user-ca"}`)
		w.awaitRoot(kept, true, hosts...)
		w.must(w.List(w.t.Context()))
		w.awaitSettled(1)
		require.Equal(w.t, [][]byte{certificateDER(foreign)}, w.BYOH[0].Show().Roots)
	})
	w.requireNoErrorLogged()
}

func (w world) setKubeletCA(bundle []byte) {
	w.t.Helper()
	w.kubectl("patch", "controllerconfig", "machine-config-controller", "--type=merge", "-p",
		fmt.Sprintf(`{"spec":{"kubeAPIServerServingCAData":%q}}`, base64.StdEncoding.EncodeToString(bundle)))
}

func (w world) awaitKubeletCA(bundle []byte, hosts ...*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		w.until("the kubelet's client CA on "+host.IP(), func() bool { return hostFile(host, kubeletCAFile) == string(bundle) })
	}
}

func (w world) setProxy(fields string) {
	w.t.Helper()
	w.kubectl("patch", "proxy", "cluster", "--type=merge", "-p", `{"spec":{`+fields+`}}`)
}

// awaitProxy waits for containerd to be given a proxy, or none, and for the hosts to serve again.
func (w world) awaitProxy(url string, hosts ...*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		w.until("the proxy on "+host.IP(), func() bool {
			environment := serviceEnvironment(w.t, host, "containerd")
			return slices.Contains(environment, "HTTP_PROXY="+url) || url == "" && len(environment) == 0
		})
	}
	w.awaitSettled(len(hosts))
}

func serviceEnvironment(t *testing.T, host *sandbox.Host, name string) []string {
	t.Helper()
	query := host.Spawn("sc.exe")
	defer query.Kill()
	service, err := query.Service(name)
	require.NoError(t, err)
	return service.Environment
}

func (w world) awaitRoot(certificate []byte, trusted bool, hosts ...*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		w.until(fmt.Sprintf("%s to trust a root: %t", host.IP(), trusted), func() bool {
			return trusted == slices.ContainsFunc(host.Show().Roots, func(root []byte) bool { return slices.Equal(root, certificateDER(certificate)) })
		})
	}
}

func certificateDER(certificate []byte) []byte {
	block, _ := pem.Decode(certificate)
	return block.Bytes
}
