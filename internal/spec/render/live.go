package render

import (
	"encoding/pem"

	configv1 "github.com/openshift/api/config/v1"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// Live gives what can change under running pods. Whatever the cluster cannot give just now, hosts keep as they have it.
func Live(cluster snapshot.Snapshot) hostspec.Live {
	live := hostspec.Live{TrustedRoots: cluster.Trust.Roots, KeepRoots: cluster.Trust.Incomplete}
	add := func(path string, content []byte) {
		live.Files = append(live.Files, hostspec.File{Path: path, Content: content})
	}
	keep := func(paths ...string) { live.KeepFiles = append(live.KeepFiles, paths...) }
	addKubeconfig := func(path, user string, token *snapshot.Token) {
		if token == nil || cluster.APIServer == "" {
			keep(path)
		} else {
			add(path, kubeconfig(cluster.APIServer, user, *token))
		}
	}

	if cluster.KubeletCA == nil {
		keep(kubeletCAPath)
	} else {
		add(kubeletCAPath, cluster.KubeletCA)
	}
	if cluster.Bootstrap == nil {
		keep(bootstrapCAPath)
	} else {
		add(bootstrapCAPath, cluster.Bootstrap.CA)
	}
	addKubeconfig(bootstrapKubeconfigPath, kubeletService, cluster.Bootstrap)
	if cluster.Trust.Incomplete {
		keep(trustBundlePath)
	} else {
		add(trustBundlePath, pemBundle(cluster.Trust.Roots))
	}
	if pair := cluster.Exporter; pair == nil {
		keep(exporterCertificatePath, exporterKeyPath)
	} else {
		add(exporterCertificatePath, pair.Certificate)
		add(exporterKeyPath, pair.Key)
	}
	if cluster.Platform == configv1.AzurePlatformType || cluster.Platform == "" {
		addKubeconfig(azureKubeconfigPath, azureNodeManagerService, cluster.AzureNodeManager)
	}
	switch images := cluster.Images; {
	case images == nil:
		keep(hostspec.RegistryRulesPath, registriesDir)
	case images.Direct:
		live.Files = append(live.Files, directPulls(images.Rules)...)
	default:
		live.Files = append(live.Files, forwardedPulls(images.Rules)...)
	}
	return live
}

func apiServerURL(address string) string { return "https://" + address }

func kubeconfig(apiServer, user string, token snapshot.Token) []byte {
	const local = "local"
	return indentedJSON(clientcmdv1.Config{
		APIVersion: "v1",
		Kind:       "Config",
		Clusters: []clientcmdv1.NamedCluster{
			{Name: local, Cluster: clientcmdv1.Cluster{Server: apiServerURL(apiServer), CertificateAuthorityData: token.CA}},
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
