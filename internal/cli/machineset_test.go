package cli

import (
	"bytes"
	"regexp"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/machineset"
)

func (w *world) linuxSet() *machinev1beta1.MachineSet {
	var set machinev1beta1.MachineSet
	require.NoError(w.t, yaml.Unmarshal(w.openshift.LinuxMachineSet(), &set))
	return &set
}

func withWorkers(t testing.TB, platform configv1.PlatformType) *world {
	w := newCluster(t, platform)
	w.create(w.linuxSet(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: names.MachineAPINamespace, Name: names.UserDataSecret}})
	return w
}

func TestADerivedMachineSetDrawsNoFindingEvenWhenAutoscaledFromZero(t *testing.T) {
	const uuid = "00000000-0000-4000-8000-00000000000a"
	for _, test := range []struct {
		platform     configv1.PlatformType
		flags, wants []string
	}{
		{"AWS", []string{"--image", "ami-0abc", "--instance-type", "m5a.large"}, []string{"id: ami-0abc", "instanceType: m5a.large", "volumeSize: 128"}},
		{"Azure", nil, []string{"sku: 2022-datacenter-g2", "osType: Windows"}},
		{"Azure", []string{"--image", "/resourceGroups/a/images/b"}, []string{"resourceID: /resourceGroups/a/images/b"}},
		{"GCP", []string{"--windows", "2025"}, []string{"family/windows-2025-core", "windows-build=10.0.26100"}},
		{"VSphere", []string{"--image", "windows 2022"}, []string{"template: windows 2022", "diskGiB: 128"}},
		{"Nutanix", []string{"--image", "win"}, []string{"name: win\n", "systemDiskSize: 128Gi"}},
		{"Nutanix", []string{"--image", uuid}, []string{"uuid: " + uuid}},
	} {
		t.Run(string(test.platform), func(t *testing.T) {
			w := withWorkers(t, test.platform)
			out := w.stdout(append([]string{"machineset", "--replicas", "0"}, test.flags...)...)
			for _, want := range append(test.wants, "replicas: 0", "os-id: Windows", "name: windows-user-data") {
				assert.Contains(t, string(out), want)
			}
			assert.NotRegexp(t, `rhcos|(?m)^status:`, string(out))

			var set machinev1beta1.MachineSet
			require.NoError(t, yaml.UnmarshalStrict(out, &set))
			set.Annotations["machine.openshift.io/cluster-api-autoscaler-node-group-min-size"] = "0"
			facts, err := machineset.ReadCluster(t.Context(), w)
			require.NoError(t, err)
			assert.Empty(t, machineset.Check(&set, facts))
			assert.Subset(t, set.Spec.Template.Labels, set.Spec.Selector.MatchLabels)
			assert.Empty(t, set.Spec.Template.Spec.Taints, "OpenShift converts no Machine with taints to Cluster API")
			assert.Equal(t, "os=Windows:NoSchedule", set.Annotations["capacity.cluster-autoscaler.kubernetes.io/taints"])
		})
	}
}

func TestAHealthCheckComesWithANewMachineSetOrAloneAndSatisfiesTheDoctor(t *testing.T) {
	documents := bytes.Split(withWorkers(t, configv1.GCPPlatformType).stdout("machineset", "win", "--replicas", "5", "--health-check"), []byte("---\n"))
	require.Len(t, documents, 2)
	assert.Contains(t, string(documents[0]), "kind: MachineSet\n")
	assert.Contains(t, string(documents[1]), "maxUnhealthy: 40%\n")

	w := healthyWorld(t)
	var check machinev1beta1.MachineHealthCheck
	require.NoError(t, yaml.UnmarshalStrict(w.stdout("machineset", "win", "--health-check"), &check))
	assert.Equal(t, "win", check.Spec.Selector.MatchLabels[names.MachineSetLabel])
	assert.Equal(t, "1", check.Spec.MaxUnhealthy.String(), "a percentage of one Machine would allow no repair")
	w.create(&check)
	w.ok("doctor")
}

func TestAHealthCheckAllowsForThePoolsSetupSteps(t *testing.T) {
	w := healthyWorld(t)
	var check machinev1beta1.MachineHealthCheck
	require.NoError(t, yaml.UnmarshalStrict(w.stdout("machineset", "win", "--health-check"), &check))
	w.create(&check)
	w.pool("default", "setup: [{name: a, secret: a, timeout: 2h}, {name: b, secret: b}]", 0)
	assert.Contains(t, string(w.stdout("machineset", "win", "--health-check")), "nodeStartupTimeout: 2h40m0s\n")
	var out screen
	w.run(t.Context(), &out, &screen{}, "oc-winch", "doctor", "-o", "json")
	assert.Regexp(t, `(?s)nodeStartupTimeout is 30m.*at least 150m`, out.String())
}

func TestDerivingKeepsUnknownFieldsAndPassesOverUnsuitablePools(t *testing.T) {
	w := withWorkers(t, configv1.GCPPlatformType)
	rewrite := func(set *machinev1beta1.MachineSet, from, to string) {
		value := set.Spec.Template.Spec.ProviderSpec.Value
		require.Contains(t, string(value.Raw), from)
		value.Raw = bytes.Replace(value.Raw, []byte(from), []byte(to), 1)
	}
	arm, infra := w.linuxSet(), w.linuxSet()
	arm.Name, infra.Name = "a-arm", "a-infra"
	rewrite(arm, `"machineType":"`, `"machineType":"t2a-`)
	infra.Spec.Template.Labels[names.MachineRoleLabel] = "infra"
	w.create(arm, infra)
	alter(w, w.linuxSet(), func(set *machinev1beta1.MachineSet) { rewrite(set, `{`, `{"fromTheFuture":true,`) })

	assert.Contains(t, string(w.stdout("machineset")), "fromTheFuture: true")
	assert.Contains(t, w.fails("machineset", "--from", "a-arm"), "would be refused")
}

func TestAMachineSetHasNoWiderFormThanItsYAML(t *testing.T) {
	w := withWorkers(t, configv1.GCPPlatformType)
	want := string(w.stdout("machineset"))
	assert.Equal(t, want, string(w.stdout("machineset", "-o", "wide")))
	assert.Equal(t, want, string(w.stdout("machineset", "-o", "yaml")))
	asJSON, err := yaml.YAMLToJSON([]byte(want))
	require.NoError(t, err)
	assert.JSONEq(t, string(asJSON), string(w.stdout("machineset", "-o", "json")))
}

func TestMachineSetSaysWhatItNeeds(t *testing.T) {
	for _, test := range []struct {
		platform configv1.PlatformType
		args     []string
		want     string
	}{
		{"AWS", nil, "aws ssm get-parameter --region us-east-2"},
		{"Azure", []string{"much-too-long"}, "metadata.name"},
		{"Azure", []string{"--image", "a:b"}, "PUBLISHER:OFFER:SKU:VERSION"},
		{"GCP", []string{"Win_A"}, "cannot name a MachineSet"},
		{"GCP", []string{"--windows", "2019"}, "choose a later one"},
		{"GCP", []string{"--windows", "11"}, "2019, 2022, 2025"},
		{"GCP", []string{"--replicas", "-1"}, "negative"},
		{"GCP", []string{"--from", "nothing"}, `no MachineSet "nothing"`},
		{"VSphere", nil, "--image"},
		{"Nutanix", []string{"--image", "a", "--instance-type", "b"}, "no instance types"},
	} {
		assert.Contains(t, withWorkers(t, test.platform).fails(append([]string{"machineset"}, test.args...)...), test.want)
	}
	w := withWorkers(t, configv1.GCPPlatformType)
	assert.Contains(t, w.fails("machineset", w.linuxSet().Name), "is a Linux MachineSet")
	assert.Contains(t, newCluster(t, configv1.NonePlatformType).fails("machineset"), names.InstanceList)
}

func TestTheReleaseComesFromTheImage(t *testing.T) {
	const image = "MicrosoftWindowsServer:WindowsServer:2019-Datacenter:latest"
	w := withWorkers(t, configv1.AzurePlatformType)
	assert.Contains(t, string(w.stdout("machineset", "--image", image)), "windows-build=10.0.17763")
	assert.Contains(t, w.fails("machineset", "--image", image, "--windows", "2022"), "is Windows Server 2019 by its name")
	assert.Contains(t, w.ok("machineset", "--image", "/resourceGroups/a/images/b"), "taken for Windows Server 2022")
	assert.Contains(t, withWorkers(t, configv1.GCPPlatformType).fails("machineset", "--image", "ami-0123"), "names an image on AWS")
	assert.Contains(t, withWorkers(t, configv1.VSpherePlatformType).ok("machineset", "--image", "win2019"), "[image-release]")
}

func TestTheImageOfALinuxMachineSetDrawsAWarning(t *testing.T) {
	w := withWorkers(t, configv1.AWSPlatformType)
	linux := regexp.MustCompile(`ami-\w+`).Find(w.openshift.LinuxMachineSet())
	assert.Contains(t, w.ok("machineset", "--image", string(linux)), "is the image of the Linux MachineSet "+w.linuxSet().Name)
}

func TestAMachineSetThatExistsIsNotRescaledSilently(t *testing.T) {
	w := withWorkers(t, configv1.GCPPlatformType)
	w.apply(w.stdout("machineset", "win", "--replicas", "5"))
	out := w.ok("machineset", "win")
	assert.Contains(t, out, "replicas: 5")
	assert.Contains(t, out, "MachineSet win exists")
	assert.Contains(t, w.ok("machineset", "win", "--replicas", "1"), "scales it from 5 to 1")
}
