package testserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A release says where one version of a server can be had.
type release struct {
	program      string // the server's executable
	banner       string // part of what it prints for --version
	condaPackage string // empty when conda-forge has none
	condaVersion string
	image        string
}

// errNotInstalled leaves Docker as the last resort.
var errNotInstalled = errors.New("not installed")

// binary finds the server on PATH or in the cache, or installs it there.
func (r release) binary(ctx context.Context) (string, error) {
	// Debian keeps servers in /usr/sbin, which only root has on PATH.
	for _, name := range []string{r.program, filepath.Join("/usr/sbin", r.program)} {
		if path, err := exec.LookPath(name); err == nil && r.is(ctx, path) {
			return filepath.EvalSymlinks(path)
		}
	}
	if r.condaPackage == "" {
		return "", errNotInstalled
	}
	cache, err := cacheDir("")
	if err != nil {
		return "", err
	}
	name := r.condaPackage + "-" + r.condaVersion
	prefix := filepath.Join(cache, name)
	path := filepath.Join(prefix, "bin", r.program)
	return path, exclusively(ctx, name, func() error {
		if r.is(ctx, path) {
			return nil
		}
		return r.install(ctx, prefix)
	})
}

func (r release) is(ctx context.Context, path string) bool {
	out, err := exec.CommandContext(ctx, path, "--version").Output()
	return err == nil && strings.Contains(string(out), r.banner)
}

func (r release) install(ctx context.Context, prefix string) error {
	for _, tool := range []string{"micromamba", "conda"} {
		if _, err := exec.LookPath(tool); err != nil {
			continue
		}
		spec := r.condaPackage + "=" + r.condaVersion
		fmt.Fprintf(os.Stderr, "installing %s from conda-forge into %s\n", spec, prefix)
		// An interrupted installation would make the next one refuse the folder.
		if err := os.RemoveAll(prefix); err != nil {
			return err
		}
		return run(exec.CommandContext(ctx, tool, "create", "--yes", "--quiet", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", spec))
	}
	return errNotInstalled
}

// advice says what to install when no source had the server.
func (r release) advice() string {
	if r.condaPackage == "" {
		return fmt.Sprintf("put %s on PATH (apt-get install mariadb-server), or start Docker", r.program)
	}
	return fmt.Sprintf("put %s %s on PATH, or install micromamba or conda, or start Docker", r.program, r.condaVersion)
}

// run runs a command to its end, and puts its output in the error.
func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
