package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox/controlplane"
)

// Apply applies YAML documents as the administrator.
func (s *Sandbox) Apply(ctx context.Context, documents []byte) error {
	objects, err := controlplane.Decode(bytes.NewReader(documents))
	if err != nil {
		return err
	}
	return controlplane.Apply(ctx, s.Client, objects)
}

// Command runs a client, such as kubectl or oc-winch, from bin/ as the administrator.
func (s *Sandbox) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.bin(program), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+s.Path("kubeconfig"), "KUBECACHEDIR="+s.Path(internalsDir+"/kubectl"))
	return cmd
}

// Kubectl returns all that kubectl printed. An error quotes it too.
func (s *Sandbox) Kubectl(ctx context.Context, stdin []byte, args ...string) (string, error) {
	cmd := s.Command(ctx, "kubectl", args...)
	cmd.Stdin = bytes.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %v: %w: %s", args, err, output)
	}
	return string(output), err
}

// Await returns once check does not fail, or else with its last error. A slow check is repeated less often.
func (s *Sandbox) Await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	for start := time.Now(); ; {
		began := time.Now()
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A check that the deadline cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		// Asking is the load of a test that waits, so it asks less often as the wait goes on.
		pause := max(25*time.Millisecond, 3*time.Since(began), min(time.Since(start)/4, 250*time.Millisecond))
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, last)
		case <-time.After(min(pause, time.Second)):
		}
	}
}

// Warnings gives the Warning Events in Winch's namespace, whoever reported them, but for one false alarm.
//
// The API server stores a new Service's IPAddress and then the Service. Its repair controller learns of each through
// an informer of its own, and if the Service's is ahead it warns that the address is not allocated. It then fails to
// create the IPAddress, which exists, and finds it on the next try. Any Service with a cluster IP can draw this, no
// client can order the two informers, and since Kubernetes 1.34 the controller cannot be turned off.
func (s *Sandbox) Warnings(ctx context.Context) ([]corev1.Event, error) {
	var events corev1.EventList
	err := s.Client.List(ctx, &events, client.InNamespace(Namespace), client.MatchingFields{"type": corev1.EventTypeWarning})
	return slices.DeleteFunc(events.Items, func(event corev1.Event) bool {
		return event.ReportingController == "ipallocator-repair-controller" && event.Reason == "ClusterIPNotAllocated"
	}), err
}

func expect(count, wanted int, predicate string) error {
	if count != wanted {
		return fmt.Errorf("%d of %d %s", count, wanted, predicate)
	}
	return nil
}

// Put creates an object, or overwrites the one of its name.
func (s *Sandbox) Put(ctx context.Context, object client.Object) error {
	err := s.Client.Create(ctx, object)
	if apierrors.IsAlreadyExists(err) {
		return s.Client.Update(ctx, object)
	}
	return err
}
