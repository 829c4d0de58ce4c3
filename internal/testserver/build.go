package testserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// ModuleRoot is the folder that holds go.mod.
func ModuleRoot(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("find the repository: %w; run this from inside it", err)
	}
	return strings.TrimSpace(string(out)), nil
}

// Binary is the path of the program: UNSTALE_TEST_PROGRAM, or else one that is
// built on first use.
func Binary() (string, error) { return programBinary() }

var programBinary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("UNSTALE_TEST_PROGRAM"); path != "" {
		return filepath.Abs(path)
	}
	return Build(context.Background(), ".", "unstale")
})

// Build compiles a main package, given relative to the module's root, into
// bin/test. It uses the race detector when the caller runs under it.
func Build(ctx context.Context, pkg, name string) (string, error) {
	root, err := ModuleRoot(ctx)
	if err != nil {
		return "", err
	}
	args := []string{"build", "-buildvcs=false"}
	if Race() {
		name, args = name+"-race", append(args, "-race")
	}
	path := filepath.Join(root, "bin", "test", name)
	cmd := exec.CommandContext(ctx, "go", append(args, "-o", path, pkg)...)
	cmd.Dir = root
	return path, exclusively(ctx, "build-"+name, func() error { return run(cmd) })
}

// Race reports whether the race detector is on, which inflates time and memory.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
