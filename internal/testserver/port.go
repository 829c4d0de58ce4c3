package testserver

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
)

// Ports lie below the ephemeral range, and so do the Cluster bus ports 10,000
// above them, so no outgoing connection takes one while its server is down.
const firstPort, portCount = 12000, 8000

// portLocks keeps each reservation alive until the process ends.
var portLocks sync.Map

// FreePort reserves a loopback port against every other user of this package.
func FreePort(ctx context.Context) (int, error) {
	dir, err := cacheDir("ports")
	if err != nil {
		return 0, err
	}
	for _, n := range rand.Perm(portCount) {
		port := firstPort + n
		lock := flock.New(filepath.Join(dir, strconv.Itoa(port)))
		locked, err := lock.TryLock()
		if err != nil {
			return 0, err
		}
		if !locked {
			continue
		}
		portLocks.Store(port, lock)
		if listener, err := new(net.ListenConfig).Listen(ctx, "tcp", Loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("no free port on loopback")
}

// Loopback is the address of a local port.
func Loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
