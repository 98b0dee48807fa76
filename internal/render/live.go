package render

import (
	"encoding/pem"

	configv1 "github.com/openshift/api/config/v1"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/winch-operator/winch/internal/cluster"
	"github.com/winch-operator/winch/internal/hostspec"
)

// live gives what can change under running pods. Whatever the cluster has yet to issue, hosts keep as they have it.
func live(snapshot cluster.Snapshot) hostspec.Live {
	live := hostspec.Live{TrustedRoots: snapshot.Trust.Roots, KeepRoots: snapshot.Trust.Incomplete}
	add := func(path string, content []byte) {
		live.Files = append(live.Files, hostspec.File{Path: path, Content: content})
	}
	keep := func(paths ...string) { live.KeepFiles = append(live.KeepFiles, paths...) }

	add(kubeletCAPath, snapshot.KubeletCA)
	add(bootstrapCAPath, snapshot.Bootstrap.CA)
	add(bootstrapKubeconfigPath, kubeconfig(snapshot, kubeletService, snapshot.Bootstrap))
	if snapshot.Trust.Incomplete {
		keep(trustBundlePath)
	} else {
		add(trustBundlePath, pemBundle(snapshot.Trust.Roots))
	}
	if pair := snapshot.Exporter; pair == nil {
		keep(exporterCertificatePath, exporterKeyPath)
	} else {
		add(exporterCertificatePath, pair.Certificate)
		add(exporterKeyPath, pair.Key)
	}
	if token := snapshot.AzureNodeManager; token != nil {
		add(azureKubeconfigPath, kubeconfig(snapshot, azureNodeManagerService, *token))
	} else if snapshot.Platform == configv1.AzurePlatformType {
		keep(azureKubeconfigPath)
	}
	for _, registry := range registries(snapshot.Mirrors, snapshot.Logins) {
		add(registry.path(), registry.hostsTOML())
	}
	return live
}

func apiServerURL(snapshot cluster.Snapshot) string { return "https://" + snapshot.APIServer }

func kubeconfig(snapshot cluster.Snapshot, user string, token cluster.Token) []byte {
	const local = "local"
	return indentedJSON(clientcmdv1.Config{
		APIVersion: "v1",
		Kind:       "Config",
		Clusters: []clientcmdv1.NamedCluster{
			{Name: local, Cluster: clientcmdv1.Cluster{Server: apiServerURL(snapshot), CertificateAuthorityData: token.CA}},
		},
		AuthInfos:      []clientcmdv1.NamedAuthInfo{{Name: user, AuthInfo: clientcmdv1.AuthInfo{Token: token.Bearer}}},
		Contexts:       []clientcmdv1.NamedContext{{Name: user, Context: clientcmdv1.Context{Cluster: local, AuthInfo: user}}},
		CurrentContext: user,
	})
}

// pemBundle shows an administrator which roots come from the cluster.
func pemBundle(roots [][]byte) []byte {
	var bundle []byte
	for _, root := range roots {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root})...)
	}
	return bundle
}
