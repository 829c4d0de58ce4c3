package testserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Program is unstale in a folder of its own, which holds its rules.toml and
// its state. It can be started any number of times, one run after another.
type Program struct {
	*Process // the latest run; nil before the first

	Binary string
	Dir    string
	Env    []string // added to the environment, as NAME=value

	earlierLogs string
}

// Connections is the part of a configuration that names the two servers.
// Top-level settings go before it; further Redis settings and rules after it.
func Connections(mysqlURL, redisURL string) string {
	return fmt.Sprintf("\n[mysql]\nurl = %q\n\n[redis]\nurl = %q\n", mysqlURL, redisURL)
}

// PrepareProgram writes the configuration for a binary, and starts nothing.
func PrepareProgram(binary, config string) (*Program, error) {
	dir, err := os.MkdirTemp("", "unstale-")
	if err != nil {
		return nil, err
	}
	p := &Program{Binary: binary, Dir: dir}
	return p, p.WriteConfig(config)
}

// ConfigPath is the program's rules.toml.
func (p *Program) ConfigPath() string { return filepath.Join(p.Dir, "rules.toml") }

// StateDir is the default state_dir.
func (p *Program) StateDir() string { return filepath.Join(p.Dir, ".unstale") }

// WriteConfig replaces rules.toml.
func (p *Program) WriteConfig(config string) error {
	return os.WriteFile(p.ConfigPath(), []byte(config), 0o600)
}

// Launch starts `unstale run` with the given flags and does not wait.
func (p *Program) Launch(ctx context.Context, flags ...string) error {
	if p.Process != nil && p.Running() {
		return errors.New("the program is already running")
	}
	process, err := StartProcess(p.command(context.WithoutCancel(ctx), append([]string{"run"}, flags...)))
	if err != nil {
		return err
	}
	p.earlierLogs, p.Process = p.Logs(), process
	return nil
}

// Start is Launch, and then waits until the program reads the binlog.
func (p *Program) Start(ctx context.Context, flags ...string) error {
	if err := p.Launch(ctx, flags...); err != nil {
		return err
	}
	return p.WaitLog(ctx, "streaming", 1)
}

// A Result is what a finished command left.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Command runs the program with the given arguments to its end, in its folder.
// The daemon may run meanwhile. An exit code other than 0 is not an error.
func (p *Program) Command(ctx context.Context, args ...string) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := p.command(ctx, args)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, dieWithParent()
	err := cmd.Run()
	result := Result{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
	if result.Code < 0 {
		return result, fmt.Errorf("%s: %w\n%s", cmd, err, result.Stderr)
	}
	return result, raceIn(result.Stderr)
}

func (p *Program) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Binary, args...)
	cmd.Dir = p.Dir
	cmd.Env = append(append(cmd.Environ(), "GORACE=atexit_sleep_ms=0"), p.Env...)
	return cmd
}

// Logs is the output of every run so far. Output has the latest run's alone.
func (p *Program) Logs() string {
	if p.Process == nil {
		return ""
	}
	return p.earlierLogs + p.Output()
}

// Logged counts the latest run's log lines that have exactly this message.
func (p *Program) Logged(message string) int {
	count := 0
	for line := range strings.Lines(p.Output()) {
		var entry struct {
			Message string `json:"message"`
		}
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Message == message {
			count++
		}
	}
	return count
}

// WaitLog waits until the latest run has logged the message so many times.
func (p *Program) WaitLog(ctx context.Context, message string, times int) error {
	return p.Until(ctx, func() error {
		if count := p.Logged(message); count < times {
			return fmt.Errorf("%q was logged %d times, not %d", message, count, times)
		}
		return nil
	})
}

// A Checkpoint is the part of checkpoint.json that tells how far work has got.
type Checkpoint struct {
	Position Position          `json:"position"`
	Sweeps   []json.RawMessage `json:"sweeps"`
}

// Checkpoint reads the saved checkpoint.
func (p *Program) Checkpoint() (Checkpoint, error) {
	var checkpoint Checkpoint
	data, err := os.ReadFile(filepath.Join(p.StateDir(), "checkpoint.json"))
	if err == nil {
		err = json.Unmarshal(data, &checkpoint)
	}
	return checkpoint, err
}

// CatchUp waits until all work for what the source has committed so far is
// done, repeats and sweeps included.
func (p *Program) CatchUp(ctx context.Context, source *MySQL) error {
	end, err := source.BinlogEnd(ctx)
	if err != nil {
		return err
	}
	return p.Until(ctx, func() error {
		saved, err := p.Checkpoint()
		switch {
		case err != nil:
			return err
		case saved.Position.Before(end):
			return fmt.Errorf("the checkpoint is at %v, before %v", saved.Position, end)
		case len(saved.Sweeps) > 0:
			return fmt.Errorf("%d sweeps are pending", len(saved.Sweeps))
		}
		return nil
	})
}

// Close kills the program and removes its folder. It fails if any run had a data race.
func (p *Program) Close() error {
	if p.Process != nil {
		p.Kill()
	}
	return errors.Join(raceIn(p.Logs()), os.RemoveAll(p.Dir))
}

func raceIn(output string) error {
	if _, report, found := strings.Cut(output, "WARNING: DATA RACE"); found {
		return fmt.Errorf("data race in the program:%s", report)
	}
	return nil
}
