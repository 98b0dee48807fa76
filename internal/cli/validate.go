package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/machineset"
	"github.com/winch-operator/winch/internal/rules/pool"
	"github.com/winch-operator/winch/internal/spec/forecast"
)

var platforms = []configv1.PlatformType{
	configv1.AWSPlatformType, configv1.AzurePlatformType, configv1.GCPPlatformType,
	configv1.VSpherePlatformType, configv1.NutanixPlatformType, configv1.BareMetalPlatformType, configv1.NonePlatformType,
}

// validation is the outcome of `validate`.
type validation struct {
	Checked  int           `json:"checked"`
	Skipped  int           `json:"skipped"`
	Findings []fileFinding `json:"findings"`
}

// fileFinding is a finding and its place. One about a file or object that cannot be read has no rule.
type fileFinding struct {
	File    string          `json:"file"`
	Object  string          `json:"object,omitempty"`
	Verdict finding.Verdict `json:"verdict"`
	Rule    string          `json:"rule,omitempty"`
	Field   string          `json:"field,omitempty"`
	Message string          `json:"message"`
}

func (f fileFinding) String() string {
	return strings.TrimSpace(f.File+" "+f.Object) + ": " + f.Message
}

type validateOptions struct {
	paths            []string
	offline, strict  bool
	platform, region string
	output           format
}

func (a *app) validateCommand() *cobra.Command {
	var o validateOptions
	command := &cobra.Command{
		Use:   "validate -f PATH",
		Short: "Check files and folders by the webhooks' rules",
		Long: "Check MachineSets, WindowsPools, setup Secrets, cloud-private-key, windows-user-data, windows-instances and Nodes by the webhooks' rules.\n" +
			"It uses the cluster's facts and stored objects if a cluster is configured, and writes nothing.",
		Example: "  oc winch validate -f clusters/prod\n  kustomize build . | oc winch validate --offline --platform GCP -f -",
		RunE: func(command *cobra.Command, more []string) error {
			// A shell turns -f *.yaml into one flag and many arguments.
			if o.paths = append(o.paths, more...); len(o.paths) == 0 {
				return errors.New("name a file or folder with -f, or give -f - for standard input")
			}
			return a.validate(command.Context(), o)
		},
	}
	o.output.bind(command)
	flags := command.Flags()
	flags.StringArrayVarP(&o.paths, "filename", "f", nil, "A file, a folder, or - for standard input; repeatable")
	flags.BoolP("recursive", "R", true, "Folders are always read with all below them")
	flags.Lookup("recursive").Hidden = true
	flags.BoolVar(&o.offline, "offline", false, "Use no cluster")
	flags.BoolVar(&o.strict, "strict", false, "Fail on warnings too")
	flags.StringVar(&o.platform, "platform", "", "The cluster's platform; implies --offline (default: what each provider spec says)")
	flags.StringVar(&o.region, "region", "", "The cluster's region; implies --offline")
	return command
}

func (a *app) validate(ctx context.Context, o validateOptions) error {
	k, err := a.newChecker(ctx, o)
	if err != nil {
		return err
	}
	result := a.checkFiles(ctx, k, o.paths)
	verdicts := map[finding.Verdict]int{}
	for _, c := range result.Findings {
		verdicts[c.Verdict]++
	}
	if o.output.structured() {
		err = o.output.encode(a.Out, result)
	} else {
		for _, c := range result.Findings {
			label := map[finding.Verdict]string{finding.Deny: red.on(a.Out, "DENY"), finding.Warn: yellow.on(a.Out, "WARN")}[c.Verdict]
			fmt.Fprintln(a.Out, label, printable(c.String()))
		}
		say(a.Out, "Checked %s and skipped %d: %s, %s.", words.Count(result.Checked, "object"), result.Skipped,
			words.Count(verdicts[finding.Deny], "refusal"), words.Count(verdicts[finding.Warn], "warning"))
	}
	if verdicts[finding.Deny] > 0 || o.strict && verdicts[finding.Warn] > 0 {
		return errors.New("validation failed")
	}
	return err
}

func (a *app) checkFiles(ctx context.Context, k checker, paths []string) validation {
	result := validation{Findings: []fileFinding{}}
	files := reader{
		stdin:  a.In,
		object: func(path string, d document) { result.add(ctx, k, path, d) },
		failed: func(path string, err error) {
			result.Findings = append(result.Findings, fileFinding{File: path, Verdict: finding.Deny, Message: err.Error()})
		},
	}
	for _, path := range paths {
		files.read(path)
	}
	return result
}

func (v *validation) add(ctx context.Context, k checker, path string, d document) {
	findings, err := k.check(ctx, d)
	if errors.Is(err, errNoRules) {
		v.Skipped++
		return
	}
	v.Checked++
	object := d.Kind + "/" + d.Name
	if err != nil {
		v.Findings = append(v.Findings, fileFinding{File: path, Object: object, Verdict: finding.Deny, Message: err.Error()})
	}
	for _, f := range findings {
		v.Findings = append(v.Findings, fileFinding{File: path, Object: object, Verdict: f.Verdict, Rule: f.Rule, Field: f.Field, Message: f.String()})
	}
}

func (a *app) newChecker(ctx context.Context, o validateOptions) (checker, error) {
	if o.offline || o.platform != "" || o.region != "" {
		return offlineChecker(o, *a.flags.Namespace)
	}
	c, err := a.connect(ctx)
	if errors.Is(err, errNoCluster) {
		say(a.ErrOut, "No cluster is configured, so the rules that need one are skipped")
		return offlineChecker(o, *a.flags.Namespace)
	}
	var k checker
	if err == nil {
		k, err = clusterChecker(ctx, c)
	}
	if err != nil {
		return k, fmt.Errorf("%w\nGive --offline to check without the cluster", err)
	}
	return k, nil
}

func clusterChecker(ctx context.Context, c *connection) (checker, error) {
	facts, err := machineset.ReadCluster(ctx, c)
	if err != nil {
		return checker{}, err
	}
	key, err := c.loginKey(ctx)
	cluster := sync.OnceValues(func() (*forecast.Cluster, error) { return forecast.Read(ctx, machinesOptional{c}, c.namespace) })
	return checker{stored: c, namespace: c.namespace, facts: facts, key: key, proposal: proposal{cluster: cluster, offline: pool.Pools{}}}, err
}

func offlineChecker(o validateOptions, namespace string) (checker, error) {
	k := checker{namespace: namespace, facts: machineset.Cluster{Region: strings.ToLower(strings.TrimSpace(o.region))}}
	k.proposal.offline = pool.Pools{}
	if o.platform == "" {
		return k, nil
	}
	i := slices.IndexFunc(platforms, func(p configv1.PlatformType) bool { return strings.EqualFold(string(p), strings.TrimSpace(o.platform)) })
	if i < 0 {
		return k, fmt.Errorf("--platform %q: choose one of %v", o.platform, platforms)
	}
	k.facts.Platform = platforms[i]
	return k, nil
}
