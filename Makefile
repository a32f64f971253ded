LINTER_VERSION := v2.15.0
LINTER := bin/lint-$(LINTER_VERSION)/golangci-lint

.PHONY: build demo test lint study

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
