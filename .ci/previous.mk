# The previous release, from which the tests upgrade. It is built from this repository's own history.

PREVIOUS        := bin/0.1.0
PREVIOUS_COMMIT := 6b9ddf1790acac3c4bc751711b420c1059cc42bf
PREVIOUS_BUILD   = go build -C $(PREVIOUS)/source -ldflags '-s -w -X $(MODULE)/internal/version.Version=$(notdir $(PREVIOUS))'

.PHONY: previous
build-real: previous

ifneq ($(shell git cat-file -t $(PREVIOUS_COMMIT) 2>/dev/null),)
previous: $(PREVIOUS)/winch
else
previous:
	@echo "This checkout lacks the commit of $(notdir $(PREVIOUS)), which the upgrade tests need: run git fetch --unshallow" >&2
	@[ "$$CI" != true ]
endif

# Tests look only for the operator, so it comes last.
$(PREVIOUS)/winch: test/previous/testdata/agent.go | bin/kubectl
	rm -rf $(PREVIOUS) && mkdir -p $(PREVIOUS)/source/cmd/simulated-agent
	git archive $(PREVIOUS_COMMIT) | tar -x -C $(PREVIOUS)/source
	cp $< $(PREVIOUS)/source/cmd/simulated-agent
	cp -R $(PREVIOUS)/source/docs $(PREVIOUS)
	bin/kubectl kustomize $(PREVIOUS)/source/manifests --output $(PREVIOUS)/manifests.yaml
	GOOS=windows GOARCH=amd64 $(PREVIOUS_BUILD) -o .. ./cmd/winch-agent
	$(PREVIOUS_BUILD) -o .. ./cmd/simulated-agent
	$(PREVIOUS_BUILD) -o .. ./cmd/winch
	rm -rf $(PREVIOUS)/source
