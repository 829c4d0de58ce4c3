// Package examples holds the tests of the rules for other people's applications.
// Those that run an application need the build tag apps: see `make test-apps`.
package examples
