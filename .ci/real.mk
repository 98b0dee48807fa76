# The real Windows programs of `winch-sandbox up --wine`. Each is a pinned Go tool, in a module under test/tools.

WINDOWS_PROGRAMS := $(addprefix bin/windows/,$(addsuffix .exe, \
	kubelet kube-proxy kube-log-runner hybrid-overlay-node containerd pull windows_exporter standin))

.PHONY: build-real demo-real

build-real: build $(WINDOWS_PROGRAMS) ## Add to bin/ the real programs of a node and of the cluster

demo-real: build $(WINDOWS_PROGRAMS) ## Watch the real kubelet.exe and containerd.exe become a node, under Wine
	@unshare --map-root-user --net bin/winch-sandbox demo --wine

ifneq ($(shell command -v wine),)
test bench: build-real
endif

# Optimizing would take longer than all that these programs do in the tests, and a shim cannot replace an inlined call.
# The standard library is compiled as ever, and so only once for these and the agent.
WINDOWS_BUILD = GOOS=windows GOARCH=amd64 GOGC=400 go build -C $(<D) -gcflags='all=-N -l -dwarf=false' -gcflags=std= \
	-ldflags='-s -w $(STAMP)' -o '$(CURDIR)/$@'

# build-shimmed links a main package, unchanged, with its module's shims for what Wine lacks.
define build-shimmed
set -e; main=$$(mktemp -d '$(CURDIR)/$(<D)/_main.XXXXXX'); trap 'rm -rf "$$main"' EXIT; \
GOOS=windows go list -C $(<D) -f '{{range .GoFiles}}{{$$.Dir}}/{{println .}}{{end}}' $1 | xargs -r -d '\n' cp -t "$$main"; \
cp $(filter %.go,$^) "$$main"; \
$(WINDOWS_BUILD) "$$main"/*.go
endef

KUBELET_VERSION := $(shell awk '$$1 == "k8s.io/kubernetes" { print $$2 }' test/tools/kubernetes/go.mod)
bin/windows/kube%.exe: STAMP = $(foreach package,component-base client-go/pkg,-X k8s.io/$(package)/version.gitVersion=$(KUBELET_VERSION))

bin/windows/kubelet.exe: test/tools/kubernetes/go.mod test/tools/kubernetes/shims.go test/tools/replace.go
	@echo "Building the Windows programs of Kubernetes, which takes some minutes the first time"
	@$(call build-shimmed,k8s.io/kubernetes/cmd/kubelet)

bin/windows/kube-proxy.exe: test/tools/kubernetes/go.mod
	$(WINDOWS_BUILD) k8s.io/kubernetes/cmd/kube-proxy && touch $@

bin/windows/kube-log-runner.exe: test/tools/kubernetes/go.mod
	$(WINDOWS_BUILD) k8s.io/component-base/logs/kube-log-runner && touch $@

bin/windows/hybrid-overlay-node.exe: test/tools/kubernetes/go.mod test/tools/kubernetes/overlay/main.go
	$(WINDOWS_BUILD) ./overlay && touch $@

bin/windows/containerd.exe: test/tools/containerd/go.mod test/tools/containerd/shims.go test/tools/replace.go
	@echo "Building containerd.exe"
	@$(call build-shimmed,github.com/containerd/containerd/cmd/containerd)

bin/windows/pull.exe: test/tools/containerd/go.mod test/tools/containerd/pull/main.go
	$(WINDOWS_BUILD) ./pull && touch $@

bin/windows/windows_exporter.exe: test/tools/exporter/go.mod test/tools/exporter/shims.go test/tools/replace.go
	@echo "Building windows_exporter.exe"
	@$(call build-shimmed,github.com/prometheus-community/windows_exporter/cmd/windows_exporter)

bin/windows/standin.exe: FORCE
	GOOS=windows GOARCH=amd64 go build -ldflags '-s -w' -o $@ ./test/wine/standin
