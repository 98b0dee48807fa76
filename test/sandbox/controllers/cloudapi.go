package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var errNoInstance = errors.New("no such instance")

// CloudAPI serves the cloud to the actuator of the real Machine API. Each call takes a Machine and gives it back.
func CloudAPI(api client.Client, config Config) http.Handler {
	c := &controllers{Config: config, Client: api}
	mux := http.NewServeMux()
	mux.Handle("POST /launch", c.cloudCall(func(ctx context.Context, machine *machinev1beta1.Machine) error {
		_, err := c.launch(ctx, machine)
		return err
	}))
	mux.Handle("POST /describe", c.cloudCall(func(_ context.Context, machine *machinev1beta1.Machine) error {
		instance, exists := c.Cloud.Describe(machine.UID)
		if !exists {
			return errNoInstance
		}
		c.locate(machine, instance)
		machine.Status.Addresses = instance.Addresses()
		return nil
	}))
	mux.Handle("POST /terminate", c.cloudCall(func(_ context.Context, machine *machinev1beta1.Machine) error {
		c.Cloud.Terminate(machine.UID)
		return nil
	}))
	return mux
}

func (c *controllers) cloudCall(call func(context.Context, *machinev1beta1.Machine) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var machine machinev1beta1.Machine
		if err := json.NewDecoder(r.Body).Decode(&machine); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if c.cloudNeverAnswers(&machine) {
			http.Error(w, unknownZone, http.StatusUnprocessableEntity)
			return
		}
		switch err := call(r.Context(), &machine); {
		case errors.Is(err, errNoInstance):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			_ = json.NewEncoder(w).Encode(machine)
		}
	}
}
