package cli

import (
	"context"
	"fmt"
	"io"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/registries"
	"github.com/winch-operator/winch/internal/rules/images"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// imageRoute is where a host looks for an image. It names logins, and holds none.
type imageRoute struct {
	Image   string  `json:"image"`
	Refused string  `json:"refused,omitempty"`
	Places  []place `json:"places"`
	// Caveat says why the host may do otherwise.
	Caveat string `json:"caveat,omitempty"`
}

type place struct {
	Image  string `json:"image"`
	Mirror bool   `json:"mirror"`
	// Login is the entry of the cluster's pull secret that a mirror is given.
	Login    string `json:"login,omitempty"`
	Insecure bool   `json:"insecure,omitempty"`
	// Skipped says why the place is not contacted.
	Skipped string `json:"skipped,omitempty"`
}

// describeImage takes current for hosts that are known to have the cluster's live settings.
func (a *app) describeImage(ctx context.Context, c *connection, name string, current bool, output format) error {
	image, err := images.Parse(name)
	if err != nil {
		return err
	}
	cluster, err := snapshot.ReadImages(ctx, c)
	if err != nil {
		return fmt.Errorf("the cluster's registry rules cannot be read, so hosts keep those that they have: %w", err)
	}
	view := routeOf(cluster.Rules, image)
	switch {
	case cluster.Direct:
		view.Caveat = "Image cluster has the annotation " + names.DirectPulls + ", so hosts follow these rules only roughly."
	case !current:
		view.Caveat = "These are the cluster's rules. A host may still have older ones."
	}
	if output.structured() {
		return output.encode(a.Out, view)
	}
	return view.print(a.Out)
}

func routeOf(rules *registries.Rules, image registries.Image) imageRoute {
	route := rules.Route(image)
	view := imageRoute{Image: image.String(), Refused: route.Refusal, Places: []place{}}
	if route.Refusal != "" {
		return view
	}
	for i, endpoint := range append(route.Mirrors, route.Source) {
		there := place{
			Image:  registries.Image{Repository: endpoint.Repository, Reference: image.Reference}.String(),
			Mirror: i < len(route.Mirrors), Insecure: endpoint.Insecure, Skipped: endpoint.Barred,
		}
		if endpoint.Login != (registries.Login{}) {
			there.Login = endpoint.LoginScope
		}
		view.Places = append(view.Places, there)
	}
	return view
}

func (r imageRoute) print(out io.Writer) error {
	table := printers.GetNewTabWriter(out)
	if r.Refused != "" {
		say(out, "%s is refused: %s.", r.Image, r.Refused)
	} else {
		row(table, "ORDER", "FROM", "LOGIN", "NOTE")
	}
	tried := 0
	for _, there := range r.Places {
		if there.Skipped != "" {
			row(table, "-", there.Image, "-", "not contacted: "+there.Skipped)
			continue
		}
		tried++
		login, note := "the pod's imagePullSecrets", "source"
		if there.Mirror {
			login, note = "none", "mirror"
		}
		if there.Login != "" {
			login = "pull-secret: " + there.Login
		}
		if there.Insecure {
			note += ", insecure"
		}
		row(table, fmt.Sprint(tried), there.Image, login, note)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if tried == 0 && r.Refused == "" {
		say(out, "No place is left, so the pull fails.")
	}
	if r.Caveat != "" {
		say(out, "%s", r.Caveat)
	}
	return nil
}
