.PHONY: study

study: ## Measure demand-response events against simulated houses; WEATHER=FILE takes an EPW file
	go run ./internal/demand/study -weather "$(WEATHER)"
