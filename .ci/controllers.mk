# What `winch-sandbox up --real-controllers` needs.

build-real: build bin/machine-api

# Tests look only for this program, so it comes last.
bin/machine-api: $(wildcard test/tools/machineapi/*) | bin/kube-controller-manager bin/kube-scheduler bin/machine-api-crds.yaml
	go build -C test/tools/machineapi -ldflags '-s -w' -o '$(CURDIR)/$@' .
	@touch $@

# Machine API's webhooks read the DNS object, which nothing else does.
bin/machine-api-crds.yaml: bin/crds.yaml
	@(cd "$$(go list -m -f '{{.Dir}}' github.com/openshift/api)" && $(JOIN_YAML) config/v1/*/*_dnses-Default.crd.yaml) >$@

bin/kube-controller-manager bin/kube-scheduler: | bin/kube-apiserver
	$(GET_KUBERNETES)

CONDA_kube-controller-manager := kubernetes-server
CONDA_kube-scheduler          := kubernetes-server
