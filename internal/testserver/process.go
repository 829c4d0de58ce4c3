package testserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/procfs"
)

// A Process is a child that does not outlive its parent.
type Process struct {
	cmd    *exec.Cmd
	output syncBuffer
	done   chan struct{}
}

// StartProcess starts the command and collects its output.
func StartProcess(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	cmd.SysProcAttr = dieWithParent()
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome stays in cmd.ProcessState
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Pid is the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Output is what the process has written so far, on both streams.
func (p *Process) Output() string { return p.output.String() }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Signal sends a signal and does not wait.
func (p *Process) Signal(sig syscall.Signal) error { return p.cmd.Process.Signal(sig) }

// Wait waits for the exit code, which is -1 after a fatal signal.
func (p *Process) Wait(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-p.done:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("%s is still running: %w", p.cmd.Path, ctx.Err())
	}
}

// Stop sends SIGTERM and expects exit code 0.
func (p *Process) Stop(ctx context.Context) error {
	if err := p.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	code, err := p.Wait(ctx)
	if err == nil && code != 0 {
		return p.exitError()
	}
	return err
}

// Kill sends SIGKILL and waits until the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only when it has already exited
	<-p.done
}

// PeakRSS is the most memory, in bytes, that the running process has held. It
// comes from /proc, since the figure in rusage includes the parent's memory.
func (p *Process) PeakRSS() (uint64, error) {
	proc, err := procfs.NewProc(p.Pid())
	if err != nil {
		return 0, err
	}
	status, err := proc.NewStatus()
	return status.VmHWM, err
}

// Until is the package's Until, except that it gives up when the process exits.
func (p *Process) Until(ctx context.Context, condition func() error) error {
	return Until(ctx, func() error {
		running := p.Running()
		err := condition()
		if err != nil && !running {
			return backoff.Permanent(p.exitError())
		}
		return err
	})
}

func (p *Process) exitError() error {
	return fmt.Errorf("%s ended with %s:\n%s", p.cmd.Path, p.cmd.ProcessState, p.Output())
}

type syncBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
