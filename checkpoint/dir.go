package checkpoint

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const fileName = "checkpoint.json"

// Dir is a state directory that this process has to itself.
type Dir struct {
	path string
	lock *flock.Flock
	id   string
}

// OpenDir makes the directory if need be, and locks it.
func OpenDir(path string) (*Dir, error) {
	const fix = "set state_dir or UNSTALE_STATE_DIR to a folder that this user can write to"
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make state_dir: %w; %s", err, fix)
	}
	lock := flock.New(filepath.Join(path, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock state_dir: %w; %s", err, fix)
	} else if !locked {
		return nil, fmt.Errorf("state_dir %s is locked by another unstale; stop that one, or give this one its own state_dir", path)
	}
	// A kill in the middle of Save leaves its temporary file.
	leftovers, _ := fs.Glob(os.DirFS(path), "."+fileName+"*") // the pattern is valid
	for _, name := range leftovers {
		_ = os.Remove(filepath.Join(path, name)) // it only takes up room
	}
	return &Dir{path, lock, loadID(filepath.Join(path, "id"))}, nil
}

// Close unlocks the directory.
func (d *Dir) Close() error { return d.lock.Close() }

// ID names the copy that runs on this directory, across its restarts.
func (d *Dir) ID() string { return d.id }

func loadID(path string) string {
	if id, err := os.ReadFile(path); err == nil && len(id) > 0 {
		return string(id)
	}
	id := rand.Text()
	_ = os.WriteFile(path, []byte(id), 0o600) // without it, a restart merely waits for its old lease
	return id
}

// Save replaces the stored checkpoint atomically.
func (d *Dir) Save(encoded []byte) error {
	if err := renameio.WriteFile(filepath.Join(d.path, fileName), encoded, 0o600, renameio.WithTempDir(d.path)); err != nil {
		return fmt.Errorf("cannot save the checkpoint in %s: %w", d.path, withoutPath(err))
	}
	return nil
}

// withoutPath drops the temporary file's random name, so that repeats of an error can be merged.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// Load reads the checkpoint in a state directory. It is nil if none was ever saved.
func Load(dir string) (*Checkpoint, error) {
	path := filepath.Join(dir, fileName)
	stored, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // a first start is no error
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the checkpoint: %w; make it readable by this user", err)
	}
	c, err := Decode(stored)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}
