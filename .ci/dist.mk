# What `make dist` leaves in dist/. The Makefile includes this.

IMAGE          ?= ghcr.io/winch-operator/winch
IMAGE_ARCH     ?= amd64
# Each one is a full build of the Kubernetes client libraries.
PLUGIN_TARGETS ?= linux-amd64 darwin-arm64 windows-amd64

STAGE := bin/dist

PACKAGES := $(PLUGIN_TARGETS:%=oc-winch-%.tar.gz) winch-agent.exe winch-image.tar install.yaml

.PHONY: dist
dist: $(PACKAGES:%=dist/%) ## Put the plugin, the agent, the image, install.yaml and checksums in dist/
	cd dist && $$(command -v sha256sum || echo shasum -a 256) $(PACKAGES) >SHA256SUMS

# One program under four names: oc and kubectl each find a plugin, and its completion, by name.
dist/oc-winch-%.tar.gz: exe = $(if $(filter windows-%,$*),.exe)
dist/oc-winch-%.tar.gz: FORCE
	rm -rf $(STAGE)/$* && mkdir -p $(STAGE)/$* dist
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		go build -ldflags '$(LDFLAGS)' -o $(STAGE)/$*/oc-winch$(exe) ./cmd/oc-winch
	cp LICENSE $(STAGE)/$*
	cd $(STAGE)/$* && for name in kubectl-winch oc_complete-winch kubectl_complete-winch; do ln oc-winch$(exe) $$name$(exe); done
	cd $(STAGE)/$* && tar -czf '$(CURDIR)/$@' oc-winch$(exe) kubectl-winch$(exe) *_complete-winch$(exe) LICENSE

dist/winch-agent.exe: bin/winch-agent.exe
	mkdir -p dist && cp $< $@

# The same content as the Containerfile's.
dist/winch-image.tar: layout = $(STAGE)/image/layout
dist/winch-image.tar: root = $(STAGE)/image/root
dist/winch-image.tar: bin/winch-agent.exe bin/umoci FORCE
	rm -rf $(STAGE)/image && mkdir -p $(root)/usr/local/bin $(root)/licenses dist
	GOOS=linux GOARCH=$(IMAGE_ARCH) go build -ldflags '$(LDFLAGS)' -o $(root)/usr/local/bin/winch ./cmd/winch
	cp bin/winch-agent.exe $(root)/usr/local/bin && cp LICENSE $(root)/licenses && chmod -R u=rwX,go=rX $(root)
	bin/umoci init --layout $(layout)
	bin/umoci new --image $(layout):$(VERSION)
	bin/umoci insert --rootless --image $(layout):$(VERSION) $(root) /
	bin/umoci config --image $(layout):$(VERSION) --os linux --architecture $(IMAGE_ARCH) \
		--config.user 65532:65532 --config.env PATH=/usr/local/bin --config.entrypoint /usr/local/bin/winch \
		--config.label org.opencontainers.image.version=$(VERSION)
	bin/umoci gc --layout $(layout)
	chmod -R go+rX $(layout) && tar -cf $@ -C $(layout) oci-layout index.json blobs

dist/install.yaml: FORCE | bin/kubectl
	mkdir -p $(STAGE)/install dist
	printf 'resources: [../../../manifests]\nimages: [{name: ghcr.io/winch-operator/winch, newName: "%s", newTag: "%s"}]\n' \
		'$(IMAGE)' '$(VERSION)' >$(STAGE)/install/kustomization.yaml
	bin/kubectl kustomize $(STAGE)/install --output $@

bin/umoci: test/tools/umoci/go.mod
	go build -C test/tools/umoci -o '$(CURDIR)/$@' github.com/opencontainers/umoci/cmd/umoci
	@touch $@
