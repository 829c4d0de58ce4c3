package testserver

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"syscall"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
)

// dockerHost runs a server in a container. Such a server cannot see local
// files or other servers, so replication, TLS and sockets need local binaries.
type dockerHost struct{ container testcontainers.Container }

func newDockerHost(ctx context.Context, r release, port int, args []string) (host, error) {
	provider, err := testcontainers.NewDockerProvider()
	if err == nil {
		err = provider.Health(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find %s: %s (Docker: %w)", r.program, r.advice(), err)
	}
	// A fixed binding keeps the port across restarts.
	exposed := network.MustParsePort(strconv.Itoa(port) + "/tcp")
	binding := network.PortBinding{HostIP: netip.MustParseAddr("127.0.0.1"), HostPort: strconv.Itoa(port)}
	created, err := testcontainers.Run(ctx, r.image,
		testcontainers.WithNoStart(),
		testcontainers.WithCmd(append([]string{r.program}, args...)...),
		testcontainers.WithEnv(map[string]string{"MYSQL_ALLOW_EMPTY_PASSWORD": "yes"}),
		testcontainers.WithExposedPorts(exposed.String()),
		testcontainers.WithHostConfigModifier(func(config *container.HostConfig) {
			config.PortBindings = network.PortMap{exposed: {binding}}
		}))
	if err != nil {
		return nil, err
	}
	return dockerHost{created}, nil
}

func (h dockerHost) start(ctx context.Context, ping func() error) error {
	if err := h.container.Start(ctx); err != nil {
		return err
	}
	return Until(ctx, ping)
}

func (h dockerHost) stop(ctx context.Context) error { return h.container.Stop(ctx, new(patience)) }
func (h dockerHost) remove() error                  { return h.container.Terminate(context.Background()) }

func (h dockerHost) kill() error {
	return h.container.Stop(context.Background(), new(time.Duration(0)))
}

func (dockerHost) signal(sig syscall.Signal) error {
	return fmt.Errorf("sending %q to a container: %w", sig, errors.ErrUnsupported)
}
