package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"unstale/internal/testserver"
)

// A stage is a workload's servers, with its tables loaded, and both programs
// ready to start from the same position.
type stage struct {
	settings
	workload workload
	mysql    *testserver.MySQL
	cache    *cache
	unstale  *testserver.Program
	from     testserver.Position
}

// onStage sets a stage up, gives it to work, and takes it down.
func onStage(ctx context.Context, config settings, w workload, changes int, work func(*stage) error) (err error) {
	s := &stage{settings: config, workload: w}
	options := w.mysql
	options.Flags = slices.Concat([]string{"--innodb-buffer-pool-size=1G", "--loose-innodb-redo-log-capacity=512M"}, options.Flags)
	if s.unstale, err = testserver.PrepareProgram(s.program, ""); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.unstale.Close()) }()
	var certificates testserver.Certificates
	if w.route == encrypted {
		if certificates, err = testserver.MakeCertificates(s.unstale.Dir); err != nil {
			return err
		}
		options.Flags = append(options.Flags, "--ssl-cert="+certificates.ServerCert, "--ssl-key="+certificates.ServerKey)
		s.unstale.Env = []string{"SSL_CERT_FILE=" + certificates.CA}
	}
	if s.mysql, err = testserver.StartMySQL(ctx, options); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.mysql.Close()) }()
	s.cache = &cache{}
	defer func() { err = errors.Join(err, s.cache.close()) }()
	if err := s.cache.start(ctx, w.route, certificates); err != nil {
		return err
	}
	if err := s.unstale.WriteConfig(s.rules()); err != nil {
		return err
	}

	if err := s.mysql.Exec(ctx, "CREATE DATABASE shop"); err != nil {
		return err
	}
	if err := s.run(ctx, join(statement("SET sql_log_bin = 0"), w.load(changes))); err != nil {
		return err
	}
	if err := s.markStart(ctx); err != nil {
		return err
	}
	return work(s)
}

func (s *stage) rules() string {
	w, url := s.workload, s.mysql.URL()
	if w.route == encrypted {
		url += "?tls=true"
	}
	plain := fmt.Sprintf("[[rule]]\ntable = '%s'\nkeys = ['%s']", w.table, strings.Join(w.keys, "', '"))
	return testserver.Connections(url, s.cache.url) + w.settings + "\n" + cmp.Or(w.rules, plain) + "\n"
}

// run runs a script in one session.
func (s *stage) run(ctx context.Context, statements script) error {
	db, err := s.mysql.Open("shop")
	if err != nil {
		return err
	}
	defer db.Close()
	for sql := range statements {
		if _, err := db.ExecContext(ctx, sql); err != nil {
			return fmt.Errorf("%.80s: %w", sql, err)
		}
	}
	return nil
}

// markStart makes the binlog's present end the place that rewind returns to.
func (s *stage) markStart(ctx context.Context) (err error) {
	if s.from, err = s.mysql.BinlogEnd(ctx); err != nil {
		return err
	}
	if err := s.unstale.Start(ctx); err != nil {
		return err
	}
	if err := s.unstale.Stop(ctx); err != nil {
		return err
	}
	return os.Rename(s.unstale.StateDir(), s.savedState())
}

func (s *stage) savedState() string { return filepath.Join(s.unstale.Dir, "saved-state") }

// rewind restores unstale's checkpoint and leaves just these keys in Redis.
func (s *stage) rewind(ctx context.Context, keys []string) error {
	if err := os.RemoveAll(s.unstale.StateDir()); err != nil {
		return err
	}
	if err := os.CopyFS(s.unstale.StateDir(), os.DirFS(s.savedState())); err != nil {
		return err
	}
	return s.fillCache(ctx, keys)
}

// A contender is one of the two programs.
type contender struct {
	launch func(context.Context) (*testserver.Process, error)
	settle func(context.Context) error // waits for the work that follows the first deletes
}

func (s *stage) unstaleContender() contender {
	return contender{
		launch: func(ctx context.Context) (*testserver.Process, error) {
			err := s.unstale.Launch(ctx)
			return s.unstale.Process, err
		},
		settle: func(ctx context.Context) error { return s.unstale.CatchUp(ctx, s.mysql) },
	}
}

func (s *stage) baselineContender() contender {
	flavor := "mysql"
	if s.mysql.Version == testserver.MariaDB {
		flavor = "mariadb"
	}
	return contender{
		launch: func(ctx context.Context) (*testserver.Process, error) {
			return testserver.StartProcess(exec.CommandContext(ctx, s.baseline,
				"-mysql", s.mysql.Addr(), "-user", testserver.User, "-password", testserver.Password, "-flavor", flavor,
				"-file", s.from.File, "-offset", strconv.FormatUint(s.from.Offset, 10),
				"-redis", s.cache.address, "-table", s.workload.table, "-keys", strings.Join(s.workload.keys, " ")))
		},
		settle: func(context.Context) error { return nil },
	}
}
