LINTER_VERSION := v2.15.0
LINTER := bin/lint-$(LINTER_VERSION)/golangci-lint
NFPM_VERSION := v2.45.2
NFPM := bin/nfpm-$(NFPM_VERSION)/nfpm

.PHONY: build demo test lint study dist

build: ## Build bin/kingfleet
	CGO_ENABLED=0 go build -o bin/kingfleet ./cmd/kingfleet

demo: build ## Run a server with 1,000 simulated air conditioners
	bin/kingfleet demo

test: ## Install what the tests need, and run them
	scripts/install-test-packages
	go test -race -timeout 15m ./...

lint: $(LINTER) ## Run go vet and golangci-lint
	go vet ./...
	$(LINTER) run

$(LINTER):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)

study: ## Measure demand-response events against simulated houses; WEATHER=FILE takes an EPW file
	go run ./internal/demand/study -weather "$(WEATHER)"

dist: $(NFPM) ## Build Linux archives and .deb packages for amd64 and arm64, in dist/
	deploy/package $(NFPM) amd64 arm64

$(NFPM):
	GOBIN=$(abspath $(@D)) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
