package webhooks

import (
	"context"
	"fmt"
	"testing"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/finding/findingtest"
)

const login = "username=Administrator"

func listedHost(entry, address, node string) *corev1.ConfigMap {
	host := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: record.ListedPrefix + node, Labels: map[string]string{names.RecordLabel: "true"}},
		Data:       record.Listed{Entry: entry, Address: address, Standing: record.InList}.Data(),
	}
	return must(host, record.Record{Memory: record.Memory{Node: node}}.Write(host))
}

func listOf(keys ...string) *corev1.ConfigMap {
	data := map[string]string{}
	for _, key := range keys {
		data[key] = login
	}
	return list(data)
}

func overlongList() *corev1.ConfigMap {
	overlong := listOf()
	for i := range instances.MaxEntries + 1 {
		overlong.Data[fmt.Sprint("win", i)] = login
	}
	return overlong
}

func TestAChangeToTheListIsJudgedAgainstTheHostsThatWinchHas(t *testing.T) {
	const byName, byAddress = "win1.example.com", "10.0.0.2"
	machine := &machinev1beta1.Machine{ObjectMeta: metav1.ObjectMeta{
		Namespace: names.MachineAPINamespace, Name: "winpool-x7k2p", Labels: map[string]string{names.OSIDLabel: names.Windows},
	}}
	j := onGCP(listedHost(byName, "10.0.0.1", "win1"), listedHost(byAddress, byAddress, "win2"),
		must(machine, record.Record{Memory: record.Memory{Address: "10.0.0.9"}}.Write(machine)))
	binary := listOf(byName, byAddress)
	binary.BinaryData = map[string][]byte{"10.0.0.3": {0xff, 0xfe}}

	var examples finding.List
	for _, c := range []struct {
		list    *corev1.ConfigMap
		verdict finding.Verdict
		text    string
	}{
		{listOf(byName, byAddress, "10.0.0.3"), "", ""},
		{listOf("WIN1.example.com.", byAddress), "", ""},
		{listOf("10.0.0.1", byAddress), "", ""},
		{list(map[string]string{"10.0.0.5": "username"}), finding.Deny, "data[10.0.0.5]: the value does not start with username="},
		{listOf("10.0.0.256"), finding.Deny, "data[10.0.0.256]: the key is neither"},
		{binary, finding.Deny, "binaryData[10.0.0.3]"},
		{listOf(byName, byName+"."), finding.Deny, "[entry-duplicate]"},
		{overlongList(), finding.Deny, "[list-too-long]"},
		{listOf(byName), finding.Warn, "remove node win2 (10.0.0.2) ["},
		{listOf(), finding.Warn, "remove node win1 (win1.example.com), win2 (10.0.0.2) ["},
		{listOf(byName, "win2.example.com"), finding.Warn, "win2 (10.0.0.2), unless a new entry resolves"},
		{listOf(byName, byAddress, "10.0.0.1"), finding.Warn, `is the same host as "win1.example.com"`},
		{listOf(byName, byAddress, "10.0.0.9"), finding.Warn, "Machine winpool-x7k2p"},
	} {
		findings := j.instances(context.Background(), change[corev1.ConfigMap]{stored: listOf(byName, byAddress), object: c.list})
		if c.verdict == "" {
			assert.Empty(t, findings)
		} else if assert.NotEmpty(t, findings, c.text) {
			assert.Equal(t, findings, findings.With(c.verdict), c.text)
			assert.Contains(t, findings[0].String(), c.text)
		}
		examples = append(examples, findings...)
	}
	findingtest.Documented(t, "instances", examples)
}

func TestANewListWarnsOfTheNodesThatItLeavesOut(t *testing.T) {
	requireWarned(t, onGCP(listedHost("10.0.0.2", "10.0.0.2", "win2")).ask("/instances", creation(listOf())), "remove node win2")
}

func TestShorteningAnOverlongListUncoversNoNewFault(t *testing.T) {
	stored := overlongList()
	stored.Data["old"] = "username"
	requireWarned(t, onGCP().ask("/instances", update(stored, stored)), "[list-too-long]")
	requireWarned(t, onGCP().ask("/instances", update(stored, list(map[string]string{"old": "username"}))), "data[old]")
	requireDenied(t, onGCP().ask("/instances", update(stored, list(map[string]string{"win1": "username"}))), "data[win1]")
	requireDenied(t, onGCP().ask("/instances", update(stored, listOf("win1", "WIN1"))), "[entry-duplicate]")
}
