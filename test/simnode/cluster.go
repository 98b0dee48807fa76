// Package simnode holds the programs that make a simulated Windows host a node. Each one reads its flags and files
// from that host, fails as the real one would, and writes to the API server with the credentials that it found there.
package simnode

import (
	"context"
	"errors"
	"strings"
	"sync"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

const byNodeName = "nodeName"

// Cluster is what all simulated nodes share: one watch for each kind, in place of one for each kind and node.
type Cluster struct {
	ctx    context.Context
	server string
	admin  kubernetes.Interface

	nodes, requests, pods cache.Indexer

	mu      sync.Mutex
	changes map[topic]chan struct{}
}

// topic is a Node with its pods, or a certificate request.
type topic struct{ kind, name string }

func nodeTopic(name string) topic    { return topic{"node", name} }
func requestTopic(name string) topic { return topic{"request", name} }

// NewCluster watches the API server until the context ends. The configuration is an administrator's,
// and its Host is the only server that a delivered kubeconfig can reach.
func NewCluster(ctx context.Context, admin *rest.Config) (*Cluster, error) {
	config := rest.CopyConfig(admin)
	config.QPS, config.ContentType, config.UserAgent = -1, runtime.ContentTypeProtobuf, "simnode"
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{ctx: ctx, server: strings.TrimSuffix(admin.Host, "/"), admin: client, changes: map[topic]chan struct{}{}}

	var nodesErr, requestsErr, podsErr error
	var watches sync.WaitGroup
	watches.Go(func() {
		c.nodes, nodesErr = watch(c, client.CoreV1().RESTClient(), "nodes", &corev1.Node{}, nil,
			func(node *corev1.Node) topic { return nodeTopic(node.Name) })
	})
	watches.Go(func() {
		c.requests, requestsErr = watch(c, client.CertificatesV1().RESTClient(), "certificatesigningrequests",
			&certificatesv1.CertificateSigningRequest{}, nil,
			func(request *certificatesv1.CertificateSigningRequest) topic { return requestTopic(request.Name) })
	})
	watches.Go(func() {
		index := cache.Indexers{byNodeName: func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Spec.NodeName}, nil }}
		c.pods, podsErr = watch(c, client.CoreV1().RESTClient(), "pods", &corev1.Pod{}, index,
			func(pod *corev1.Pod) topic { return nodeTopic(pod.Spec.NodeName) })
	})
	watches.Wait()
	return c, errors.Join(nodesErr, requestsErr, podsErr)
}

func watch[T runtime.Object](c *Cluster, client cache.Getter, resource string, kind T, index cache.Indexers, topicOf func(T) topic) (cache.Indexer, error) {
	source := cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything())
	informer := cache.NewSharedIndexInformer(source, kind, 0, index)
	announce := func(object any) {
		if lost, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = lost.Obj
		}
		c.announce(topicOf(object.(T)))
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: announce, DeleteFunc: announce, UpdateFunc: func(_, object any) { announce(object) },
	}); err != nil {
		return nil, err
	}
	go informer.RunWithContext(c.ctx)
	if !cache.WaitForCacheSync(c.ctx.Done(), informer.HasSynced) {
		return nil, c.ctx.Err()
	}
	return informer.GetIndexer(), nil
}

// changed is closed at the next change to a topic.
func (c *Cluster) changed(t topic) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changes[t] == nil {
		c.changes[t] = make(chan struct{})
	}
	return c.changes[t]
}

func (c *Cluster) announce(t topic) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if waiting := c.changes[t]; waiting != nil {
		close(waiting)
		delete(c.changes, t)
	}
}

// await asks done at once and after each change to a topic, until it says yes or the context ends.
func (c *Cluster) await(ctx context.Context, t topic, done func() bool) error {
	for {
		changed := c.changed(t)
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// cached gives an object by name, or nil. It must not be changed.
func cached[T any](store cache.Store, name string) *T {
	object, _, _ := store.GetByKey(name) // A store in memory has no errors.
	found, _ := object.(*T)
	return found
}
