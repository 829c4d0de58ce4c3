package testserver

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// cacheDir makes and returns a folder in the user's cache.
func cacheDir(name string) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, "unstale", name)
	return dir, os.MkdirAll(dir, 0o750)
}

// exclusively runs work while no other process runs work of the same name.
func exclusively(ctx context.Context, name string, work func() error) error {
	dir, err := cacheDir("locks")
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, name))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
