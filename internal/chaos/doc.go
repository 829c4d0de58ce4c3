// Package chaos holds the long tests of failure. `make chaos` injects seeded
// faults under a cache-aside workload, and compares the cache with MySQL after
// each. `make soak` watches memory, goroutines and connections.
//
// They are built only with the tag chaos, which keeps them out of `make test`.
package chaos
