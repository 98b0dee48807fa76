package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machine"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var errNoInstance = errors.New("the Machine has no instance")

// actuator stands where a cloud's provider does. It sends the Machine to the sandbox, which answers with the same
// Machine and the facts of its instance filled in.
type actuator struct {
	client client.Client
	cloud  string
}

func (a actuator) Create(ctx context.Context, m *machinev1beta1.Machine) error {
	if _, err := a.call(ctx, "launch", m); err != nil {
		return err
	}
	return a.Update(ctx, m)
}

func (a actuator) Delete(ctx context.Context, m *machinev1beta1.Machine) error {
	_, err := a.call(ctx, "terminate", m)
	return err
}

func (a actuator) Exists(ctx context.Context, m *machinev1beta1.Machine) (bool, error) {
	_, err := a.call(ctx, "describe", m)
	if errors.Is(err, errNoInstance) {
		return false, nil
	}
	return err == nil, err
}

func (a actuator) Update(ctx context.Context, m *machinev1beta1.Machine) error {
	described, err := a.call(ctx, "describe", m)
	if err != nil {
		return err
	}
	patch := client.MergeFrom(m.DeepCopy())
	m.Labels, m.Spec.ProviderID = described.Labels, described.Spec.ProviderID
	if err := a.client.Patch(ctx, m, patch); err != nil {
		return err
	}
	patch = client.MergeFrom(m.DeepCopy())
	m.Status.Addresses = described.Status.Addresses
	return a.client.Status().Patch(ctx, m, patch)
}

func (a actuator) call(ctx context.Context, action string, m *machinev1beta1.Machine) (*machinev1beta1.Machine, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.cloud+"/"+action, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return nil, err
	}
	switch body = bytes.TrimSpace(body); response.StatusCode {
	case http.StatusOK:
		var answer machinev1beta1.Machine
		return &answer, json.Unmarshal(body, &answer)
	case http.StatusNotFound:
		return nil, errNoInstance
	case http.StatusUnprocessableEntity:
		return nil, machine.InvalidMachineConfiguration("%s", body)
	default:
		return nil, errors.New(string(body))
	}
}
