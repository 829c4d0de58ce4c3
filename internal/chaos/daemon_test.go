//go:build chaos && linux

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"unstale/internal/stats"
	"unstale/internal/testserver"
)

// A daemon is a copy of the program that serves its status.
type daemon struct {
	*testserver.Program
	address   string
	smallDisk bool
}

func newDaemon(t *testing.T, config string) *daemon {
	t.Helper()
	port, err := testserver.FreePort(t.Context())
	require.NoError(t, err)
	d := &daemon{address: testserver.Loopback(port)}
	d.Program = testserver.NewProgram(t, fmt.Sprintf("%s\n[http]\nlisten = %q\n", config, d.address))
	return d
}

func (d *daemon) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+d.address+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func (d *daemon) status(ctx context.Context) (status stats.Snapshot, err error) {
	body, err := d.get(ctx, "/status.json")
	if err == nil {
		err = json.Unmarshal(body, &status)
	}
	return status, err
}

// useSmallDisk puts state_dir on a file system that is quickly filled, where mounting is allowed.
func (d *daemon) useSmallDisk(t *testing.T) {
	t.Helper()
	require.NoError(t, os.Mkdir(d.StateDir(), 0o700))
	if d.smallDisk = unix.Mount("tmpfs", d.StateDir(), "tmpfs", 0, "size=256k") == nil; d.smallDisk {
		t.Cleanup(func() { require.NoError(t, unix.Unmount(d.StateDir(), unix.MNT_DETACH)) })
	}
}

// fillDisk makes the running program's writes fail, until the returned function is called.
func (d *daemon) fillDisk() (free func() error, err error) {
	if !d.smallDisk {
		var old unix.Rlimit
		if err := unix.Prlimit(d.Pid(), unix.RLIMIT_FSIZE, nil, &old); err != nil {
			return nil, err
		}
		free = func() error { return unix.Prlimit(d.Pid(), unix.RLIMIT_FSIZE, &old, nil) }
		return free, unix.Prlimit(d.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Max: old.Max}, nil)
	}
	filler := filepath.Join(d.StateDir(), "filler")
	if err := os.WriteFile(filler, make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		return nil, errors.Join(errors.New("the disk did not fill"), err)
	}
	return func() error { return os.Remove(filler) }, nil
}
