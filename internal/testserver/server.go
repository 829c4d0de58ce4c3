package testserver

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// A host runs a server, either as a child process or in a container.
type host interface {
	// start returns once ping succeeds.
	start(ctx context.Context, ping func() error) error
	stop(ctx context.Context) error
	kill() error
	signal(sig syscall.Signal) error
	remove() error
}

// server is the life cycle that MySQL and Redis share.
type server struct {
	Port int
	Dir  string // holds the data; Close removes it

	host host
	ping func(context.Context) error
}

func newServer(ctx context.Context) (server, error) {
	port, err := FreePort(ctx)
	if err != nil {
		return server{}, err
	}
	dir, err := os.MkdirTemp("", "unstale-")
	return server{Port: port, Dir: dir}, err
}

// Addr is the server's host:port.
func (s *server) Addr() string { return Loopback(s.Port) }

// Start starts a stopped server on the same port and data, and waits until it answers.
func (s *server) Start(ctx context.Context) error {
	return s.host.start(ctx, func() error { return s.ping(ctx) })
}

// Stop shuts the server down cleanly.
func (s *server) Stop(ctx context.Context) error { return s.host.stop(ctx) }

// Kill ends the server as a crash would.
func (s *server) Kill() error { return s.host.kill() }

// Signal sends a signal, such as SIGSTOP, to the running server.
func (s *server) Signal(sig syscall.Signal) error { return s.host.signal(sig) }

// Restart is Stop, then Start.
func (s *server) Restart(ctx context.Context) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	return s.Start(ctx)
}

func (s *server) close() error {
	var err error
	if s.host != nil {
		err = s.host.remove()
	}
	return errors.Join(err, os.RemoveAll(s.Dir))
}

// localHost runs a server as a child process.
type localHost struct {
	binary  string
	args    []string
	process *Process
}

func (h *localHost) start(ctx context.Context, ping func() error) error {
	if h.process != nil && h.process.Running() {
		return errors.New("the server is already running")
	}
	process, err := StartProcess(exec.CommandContext(context.WithoutCancel(ctx), h.binary, h.args...))
	if err != nil {
		return err
	}
	h.process = process
	return process.Until(ctx, ping)
}

func (h *localHost) stop(ctx context.Context) error  { return h.process.Stop(ctx) }
func (h *localHost) signal(sig syscall.Signal) error { return h.process.Signal(sig) }
func (h *localHost) remove() error                   { return h.kill() }

func (h *localHost) kill() error {
	if h.process != nil {
		h.process.Kill()
	}
	return nil
}
