package cli

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/cli/doctor"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/redact"
)

const (
	operatorLogLines = 20000
	operatorLogTime  = 30 * time.Second
)

// listing is some objects of one kind. They are read untyped, so that the bundle has all that the cluster stores.
type listing struct {
	apiVersion, kind string
	options          []client.ListOption
}

func (g *gathering) listings() map[string][]listing {
	const machineAPI = "machine.openshift.io/v1beta1"
	own, machines := client.InNamespace(g.c.namespace), client.InNamespace(names.MachineAPINamespace)
	of := func(apiVersion, kind string, options ...client.ListOption) listing {
		return listing{apiVersion, kind, options}
	}
	return map[string][]listing{
		"records.yaml": {
			of(machineAPI, "Machine", machines, client.MatchingLabels{names.OSIDLabel: names.Windows}),
			of("v1", "ConfigMap", own, client.MatchingLabels{names.RecordLabel: "true"}),
			of("v1", "ConfigMap", own, client.MatchingLabels{names.RecordCopyLabel: "true"}),
			of("v1", "ConfigMap", own, client.MatchingFields{metav1.ObjectNameField: names.FleetConfigMap}),
		},
		"pools.yaml": {of(names.Prefix+"v1alpha1", "WindowsPool")},
		"nodes.yaml": {of("v1", "Node", inventory.WindowsNodes)},
		"events.yaml": {
			of("v1", "Event", own), of("v1", "Event", machines),
			// Events about what has no namespace are in default.
			of("v1", "Event", client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"involvedObject.namespace": ""}),
		},
	}
}

func (g *gathering) gatherCluster(ctx context.Context) {
	g.gatherText("doctor.txt", func(out io.Writer) error {
		server, err := g.c.server.ServerVersionWithContext(ctx)
		if err == nil {
			printResults(out, doctor.Run(ctx, g.c, g.c.namespace, server.GitVersion, g.c.clock.now))
		}
		return err
	})
	g.gatherText("status.txt", func(out io.Writer) error {
		view, err := viewStatus(ctx, g.c, &selection{}, true)
		if err != nil {
			return err
		}
		return newStatusTable(out, true).print(view)
	})
	listings := g.listings()
	for _, file := range slices.Sorted(maps.Keys(listings)) {
		g.gatherObjects(ctx, file, listings[file])
	}
	g.gatherOperatorLogs(ctx)
}

// gatherText keeps as much as was written before a failure. A failure of the bundle itself shows when that is finished.
func (g *gathering) gatherText(file string, write func(io.Writer) error) {
	var text bytes.Buffer
	if err := write(&text); err != nil {
		g.noteGap(file, err.Error())
	} else if text.Len() == 0 {
		g.noteGap(file, "it is empty")
	}
	if text.Len() > 0 {
		_ = g.bundle.add(file, appendPrintable(nil, "", []byte(redact.Redactor{}.Text(text.String()))))
	}
}

func (g *gathering) gatherObjects(ctx context.Context, file string, listings []listing) {
	all := &unstructured.UnstructuredList{}
	all.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("List"))
	for _, l := range listings {
		var list unstructured.UnstructuredList
		list.SetAPIVersion(l.apiVersion)
		list.SetKind(l.kind + "List")
		if err := g.c.List(ctx, &list, l.options...); err != nil {
			g.noteGap(file, err.Error())
		}
		for _, object := range list.Items {
			object.SetManagedFields(nil)
			redactValues(object.Object)
			all.Items = append(all.Items, object)
		}
	}
	var text bytes.Buffer
	if err := new(format).encode(&text, all); err != nil {
		g.noteGap(file, err.Error())
	}
	_ = g.bundle.add(file, text.Bytes())
}

// redactValues hides credentials that people or programs have put in an object. Its text as a whole would not stay YAML.
func redactValues(value any) any {
	switch value := value.(type) {
	case string:
		return redact.Redactor{}.Text(value)
	case []any:
		for i := range value {
			value[i] = redactValues(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = redactValues(value[key])
		}
	}
	return value
}

func (g *gathering) gatherOperatorLogs(ctx context.Context) {
	const dir = "operator/"
	var pods corev1.PodList
	if err := g.c.List(ctx, &pods, client.InNamespace(g.c.namespace), client.MatchingLabels{"app.kubernetes.io/name": names.Operator}); err != nil {
		g.noteGap(dir, err.Error())
	} else if len(pods.Items) == 0 {
		g.noteGap(dir, "the operator has no pod")
	}
	for _, pod := range pods.Items {
		gather := func(ending string, previous bool) {
			g.gatherText(dir+pod.Name+ending, func(out io.Writer) error { return g.c.copyOperatorLog(ctx, out, pod.Name, previous) })
		}
		gather(".log", false)
		if slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.RestartCount > 0 }) {
			gather(".previous.log", true)
		}
	}
}

func (c *connection) copyOperatorLog(ctx context.Context, out io.Writer, pod string, previous bool) error {
	ctx, cancel := context.WithTimeout(ctx, operatorLogTime)
	defer cancel()
	log, err := c.core.Pods(c.namespace).GetLogs(pod, &corev1.PodLogOptions{
		Container: names.Operator, Previous: previous, TailLines: new(int64(operatorLogLines)), LimitBytes: new(int64(mostFileBytes)),
	}).Stream(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	_, err = io.Copy(out, log)
	return err
}
