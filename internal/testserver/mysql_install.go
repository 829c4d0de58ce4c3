package testserver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// mysqlInstall is a local installation of one version.
type mysqlInstall struct {
	version MySQLVersion
	binary  string
}

func (i mysqlInstall) baseDir() string { return filepath.Dir(filepath.Dir(i.binary)) }

// flags are those that making a data folder and serving it have in common.
func (i mysqlInstall) flags(dataDir string) []string {
	flags := []string{
		"--no-defaults", "--basedir=" + i.baseDir(), "--datadir=" + dataDir,
		"--innodb-buffer-pool-size=64M", "--innodb-doublewrite=0",
	}
	if i.version == MySQL57 || i.version == MariaDB {
		flags = append(flags, "--innodb-log-file-size=16M")
	} else {
		flags = append(flags, "--innodb-redo-log-capacity=32M")
	}
	if plugins := filepath.Join(i.baseDir(), "lib", "plugin"); exists(plugins) {
		flags = append(flags, "--plugin-dir="+plugins)
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	return flags
}

// copyEmptyData fills dataDir from a cached empty one, which is many times
// quicker than initialising it.
func (i mysqlInstall) copyEmptyData(ctx context.Context, dataDir string) error {
	cache, err := cacheDir("empty-data")
	if err != nil {
		return err
	}
	info, err := os.Stat(i.binary)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%.6x", i.version, sha256.Sum256(fmt.Append(nil, i.flags(""), info.Size())))
	empty := filepath.Join(cache, name)
	err = exclusively(ctx, name, func() error {
		if exists(empty) {
			return nil
		}
		return i.initialise(ctx, empty)
	})
	if err != nil {
		return err
	}
	return os.CopyFS(dataDir, os.DirFS(empty))
}

func (i mysqlInstall) initialise(ctx context.Context, dataDir string) error {
	draft := dataDir + ".draft"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	program, flags := i.binary, append(i.flags(draft), "--initialize-insecure")
	if i.version == MariaDB {
		program = filepath.Join(i.baseDir(), "bin", "mariadb-install-db")
		flags = append(i.flags(draft), "--auth-root-authentication-method=normal", "--skip-test-db")
	}
	if err := run(exec.CommandContext(ctx, program, flags...)); err != nil {
		return err
	}
	// Without this file each copy draws its own server_uuid.
	if err := os.Remove(filepath.Join(draft, "auto.cnf")); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.Rename(draft, dataDir)
}
