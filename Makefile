GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
FUZZTIME ?= 30s

# The tests run servers and the built program, which Go's test cache cannot see.
GO_TEST := go test -count=1 -timeout=25m
OTHER_SERVERS := 8.0,9.6,5.7,mariadb
# The packages whose tests start servers.
SERVER_PACKAGES = $(shell go list -test -f '{{.ImportPath}} {{.Deps}}' ./... | sed -n 's/^\([^ ]*\)\.test .*internal\/testserver.*/\1/p')

.PHONY: build test test-other-servers test-apps test-page test-all chaos soak lint bench demo fuzz

build:
	CGO_ENABLED=0 go build -trimpath -o bin/unstale .

# On MySQL 8.4, under the race detector.
test:
	$(GO_TEST) -race ./...

test-other-servers:
	UNSTALE_TEST_MYSQL=$(OTHER_SERVERS) $(GO_TEST) $(SERVER_PACKAGES)

# Django and MediaWiki from Debian, with their rules in examples/.
test-apps:
	$(GO_TEST) -tags apps ./examples

# The status page, in Chromium from PATH.
test-page:
	$(GO_TEST) -tags browser -run Page ./internal/web

test-all: test test-other-servers

# For example: make chaos CHAOS_FLAGS='-faults 24 -seed 7'
chaos:
	$(GO_TEST) -tags chaos -v -parallel 3 -run Chaos ./internal/chaos $(CHAOS_FLAGS)

# Memory through a Redis outage, and leaks over many reconnects.
soak:
	$(GO_TEST) -tags chaos -v -run Soak ./internal/chaos

lint:
	$(GOLANGCI_LINT) run

# For example: make bench BENCH_FLAGS='-workloads bulk,latency -scale 0.1'
bench: build
	go run ./internal/bench -program bin/unstale $(BENCH_FLAGS)

demo:
	@go run ./internal/demo

# Each fuzz test in turn, for FUZZTIME.
fuzz:
	@set -e; for package in $$(go list ./...); do \
		for name in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			echo "$$package $$name"; \
			go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x $$package; \
		done; \
	done

-include packaging/dist.mk
