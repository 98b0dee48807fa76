package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	kubeletconfigv1 "k8s.io/kubelet/config/v1"
	"sigs.k8s.io/yaml"
)

const workerPool = "worker"

var providerName = regexp.MustCompile(`^[A-Za-z0-9_-]*$`)

// Cloud is how the kubelets of Linux workers are tied to the cloud.
type Cloud struct {
	// Provider is their --cloud-provider.
	Provider string `json:"provider,omitempty"`
	// Config is the content of their --cloud-config, if they have one.
	Config []byte `json:"config,omitempty"`
	// CredentialProviders is their configuration for ECR, if they have one.
	CredentialProviders kubeletconfigv1.CredentialProviderConfig `json:"credentialProviders,omitzero"`
}

func renderedConfig(pool *mcfgv1.MachineConfigPool) string {
	return cmp.Or(pool.Spec.Configuration.Name, pool.Status.Configuration.Name)
}

// workerConfig gives the rendered MachineConfig of the Linux workers. It has only its name if it does not exist.
func (r *reading) workerConfig(ctx context.Context) (config mcfgv1.MachineConfig, err error) {
	var pool mcfgv1.MachineConfigPool
	if err := r.get(ctx, "", workerPool, &pool, nil); err != nil || renderedConfig(&pool) == "" {
		return config, err
	}
	err = r.get(ctx, "", renderedConfig(&pool), &config, nil)
	config.Name = renderedConfig(&pool)
	return config, err
}

func (r *reading) cloud(ctx context.Context) error {
	config, err := r.workerConfig(ctx)
	if err != nil {
		return err
	}
	if config.Name == "" {
		return notReady("MachineConfigPool %q is missing or names no rendered MachineConfig; %s", workerPool, checkMachineConfig)
	}
	if r.settings.Cloud, err = parseCloud(config.Spec.Config.Raw); err != nil {
		return notReady("MachineConfig %q of the worker pool is unusable: %v; %s", config.Name, err, checkMachineConfig)
	}
	return nil
}

func parseCloud(raw []byte) (Cloud, error) {
	config, err := parseIgnition(raw)
	if err != nil {
		return Cloud{}, err
	}
	command := execStart(config.unit(kubeletUnit))
	if len(command) == 0 {
		return Cloud{}, fmt.Errorf("it has no %s with an ExecStart", kubeletUnit)
	}
	cloud := Cloud{Provider: flagValue(command, "--cloud-provider")}
	if !providerName.MatchString(cloud.Provider) {
		return Cloud{}, errors.New("the kubelet's --cloud-provider is not a plain name")
	}
	if flagValue(command, "--cloud-config") != "" {
		if cloud.Config, err = config.file(cloudConfigPath); err != nil {
			return Cloud{}, err
		}
	}
	providers, err := config.file(credentialProviderPath)
	if err != nil {
		return Cloud{}, err
	}
	if yaml.Unmarshal(providers, &cloud.CredentialProviders) != nil { // The error could quote a secret.
		return Cloud{}, fmt.Errorf("%s is not a CredentialProviderConfig", credentialProviderPath)
	}
	return cloud, nil
}

// execStart gives the words of a systemd unit's command.
func execStart(unit string) []string {
	var command []string
	var setting strings.Builder
	for line := range strings.Lines(unit + "\n\n") {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		line, continues := strings.CutSuffix(line, `\`)
		setting.WriteString(line + " ")
		if continues {
			continue
		}
		if key, value, _ := strings.Cut(setting.String(), "="); strings.TrimSpace(key) == "ExecStart" {
			command = strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(value))
		}
		setting.Reset()
	}
	return command
}

// flagValue gives the last value of a flag, written with an equals sign or a space.
func flagValue(command []string, flag string) (value string) {
	for i, word := range command {
		if rest, found := strings.CutPrefix(word, flag+"="); found {
			value = rest
		} else if word == flag && i+1 < len(command) {
			value = command[i+1]
		}
	}
	return value
}
