//go:build windows

// Overlay stands in for hybrid-overlay-node.exe under Wine. It makes the HNS networks for its Node's subnet, drops the
// pod network when the Node is deleted, and exits if the Node is missing at its start. It uses the kubelet's identity.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/netip"
	"os"

	"github.com/Microsoft/hnslib"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/kubernetes/pkg/windows/service"
)

const (
	podNetwork       = "OVNKubernetesHybridOverlayNetwork"
	subnetAnnotation = "k8s.ovn.org/hybrid-overlay-node-subnet"
	macPatch         = `{"metadata":{"annotations":{"k8s.ovn.org/hybrid-overlay-distributed-router-gateway-mac":"00:15:5d:00:00:01"}}}`
)

func main() {
	name, kubeconfig, logFile := flag.String("node", "", ""), flag.String("bootstrap-kubeconfig", "", ""), flag.String("logfile", "", "")
	for _, ignored := range []string{"cert-dir", "cert-duration", "k8s-apiserver", "k8s-cacert", "hybrid-overlay-vxlan-port", "loglevel"} {
		flag.String(ignored, "", "")
	}
	flag.Bool("windows-service", false, "")
	flag.Parse()
	file, err := os.OpenFile(*logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err == nil {
		log.SetOutput(file)
		err = run(context.Background(), *name, *kubeconfig)
	}
	log.Fatal(err)
}

func run(ctx context.Context, name, kubeconfig string) error {
	if err := service.InitService("hybrid-overlay-node"); err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	client, err := typedv1.NewForConfig(config)
	if err != nil {
		return err
	}
	nodes := client.Nodes()
	if _, err := nodes.Get(ctx, name, metav1.GetOptions{}); err != nil {
		return err
	}
	changes, err := nodes.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	if err != nil {
		return err
	}
	var network *hnslib.HNSNetwork
	for change := range changes.ResultChan() {
		switch node, _ := change.Object.(*corev1.Node); {
		case change.Type == watch.Deleted && network != nil:
			// Only a restart makes another. The agent may have been quicker to delete this one.
			_, err := network.Delete()
			log.Println("dropped the pod network:", err)
		case node != nil && network == nil && node.Annotations[subnetAnnotation] != "":
			if _, err = ensure("Base"+podNetwork, "100.64.0.0/30"); err != nil {
				return err
			}
			if network, err = ensure(podNetwork, node.Annotations[subnetAnnotation]); err != nil {
				return err
			}
			if _, err = nodes.Patch(ctx, name, types.MergePatchType, []byte(macPatch), metav1.PatchOptions{}, "status"); err != nil {
				return err
			}
		}
	}
	return errors.New("the watch of the Node ended")
}

// ensure keeps a network that has the subnet already.
func ensure(name, subnet string) (*hnslib.HNSNetwork, error) {
	networks, err := hnslib.HNSListNetworkRequest("GET", "", "")
	if err != nil {
		return nil, err
	}
	for _, network := range networks {
		if network.Name != name {
			continue
		}
		if network.Subnets[0].AddressPrefix == subnet {
			return &network, nil
		}
		if _, err := network.Delete(); err != nil {
			return nil, err
		}
	}
	log.Println("making", name, "for", subnet)
	// The library keeps the type of a subnet to itself.
	subnets := fmt.Appendf(nil, `[{"AddressPrefix":%q,"GatewayAddress":%q}]`, subnet, netip.MustParsePrefix(subnet).Addr().Next())
	network := &hnslib.HNSNetwork{Name: name, Type: "Overlay"}
	if err := json.Unmarshal(subnets, &network.Subnets); err != nil {
		return nil, err
	}
	return network.Create()
}
