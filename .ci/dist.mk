# What `make dist` leaves in dist/. The Makefile includes this.

IMAGE          ?= ghcr.io/winch-operator/winch
IMAGE_ARCH     ?= amd64
DOWNLOAD_URL   ?= https://github.com/winch-operator/winch/releases/download/v$(VERSION)
# Each one is a full build of the Kubernetes client libraries.
PLUGIN_TARGETS ?= linux-amd64 darwin-arm64 windows-amd64

ifneq ($(filter-out 0 1,$(FIPS)),)
$(error FIPS is '$(FIPS)': want 1 or 0)
endif

STAGE   := bin/dist
PLUGINS := $(PLUGIN_TARGETS:%=$(STAGE)/%/oc-winch)
# No path or state of this checkout goes into a program.
RELEASE_BUILD = GOFIPS140=$(if $(filter 1,$(FIPS)),certified,off) go build -trimpath -buildvcs=false -ldflags '$(LDFLAGS)'

.PHONY: dist
dist: $(STAGE)/winch $(STAGE)/winch-agent.exe $(PLUGINS) ## Put the images, plugins, OLM bundles and SBOM in dist/; FIPS=1 for the FIPS build
	rm -rf dist
	go run ./cmd/winch-dist -version '$(VERSION)' -image '$(IMAGE)' -download-url '$(DOWNLOAD_URL)' \
		-operator $(STAGE)/winch -agent $(STAGE)/winch-agent.exe $(PLUGINS)

$(STAGE)/winch: FORCE
	GOOS=linux GOARCH=$(IMAGE_ARCH) $(RELEASE_BUILD) -o $@ ./cmd/winch

$(STAGE)/winch-agent.exe: FORCE
	GOOS=windows GOARCH=amd64 $(RELEASE_BUILD) -o $@ ./cmd/winch-agent

$(STAGE)/%/oc-winch: FORCE
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(RELEASE_BUILD) -o $@ ./cmd/oc-winch

# `make test` leaves this out: the FIPS build compiles the standard library, and so everything, once more.
.PHONY: test-fips
test-fips: build-real ## Join the Wine host with the FIPS build of the operator and the agent
	$(MAKE) FIPS=1 $(STAGE)/winch $(STAGE)/winch-agent.exe
	CI=true go test -count=1 -vet=off ./test/realnode -run FIPS -fips-build '$(CURDIR)/$(STAGE)'
