# DATA is a directory of outside measurements (traces/, tables/) and peer scripts (peers/).
DATA ?= ../shared
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LDFLAGS := -X github.com/prometheus/common/version.Version=$(VERSION)

.PHONY: build demo test lint fuzz e2e platforms browser chaos testbed accuracy ablation bench dashboards package

build:
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o bin/qosd ./cmd/qosd

demo: build
	bin/qosd demo

# The race detector makes arithmetic ten times slower, so it is kept for the packages that run goroutines.
# In the engine, only the workers do. The linter runs vet.
CONCURRENT = $(shell go list ./cmd/... ./collector/... ./store ./internal/agent ./internal/backfill ./internal/fit ./internal/fleet ./internal/web)

test:
	@go test -vet=off $(filter-out $(CONCURRENT),$(shell go list work))
	@CGO_ENABLED=1 go test -vet=off -race $(CONCURRENT)
	@CGO_ENABLED=1 go test -vet=off -race -run Workers ./internal/engine

# The linter's cache holds absolute paths, so one shared with a checkout that has since gone gives false findings.
lint:
	GOLANGCI_LINT_CACHE=$(CURDIR)/.cache/lint golangci-lint run $$(go list -m -f '{{.Dir}}/...')

fuzz:
	test/fuzz.sh

e2e: build
	test/e2e/run.sh

platforms:
	test/platforms/run.sh

browser:
	go test -tags browser -count=1 ./test/browser

chaos: build
	go test -tags chaos -count=1 -timeout 30m -v ./test/chaos

testbed: build
	test/testbed/run.sh

accuracy: build
	go run ./test/accuracy/tables -data $(DATA)
	go run ./test/accuracy/traces -data $(DATA)
	go run ./test/accuracy/causes -data $(DATA)
	go run ./test/accuracy/whatif

ablation:
	go run ./test/accuracy/ablation -data $(DATA)

bench: build
	go run ./test/bench -data $(DATA) $(BENCHFLAGS)

dashboards:
	go run ./deploy/grafana/generate

package:
	VERSION=$(VERSION) deploy/package/build.sh
