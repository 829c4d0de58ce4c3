package testserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// A Link is a way to a server that can be made to fail. Its faults last until Mend.
type Link struct {
	proxy *toxiproxy.Proxy
	// junction stands behind the proxy, which cannot be re-pointed without dropping its connections.
	junction net.Listener
	upstream atomic.Pointer[string]
}

// StartLink opens a link to the server at a host:port.
func StartLink(ctx context.Context, upstream string) (*Link, error) {
	port, err := FreePort(ctx)
	if err != nil {
		return nil, err
	}
	l := &Link{}
	if l.junction, err = new(net.ListenConfig).Listen(ctx, "tcp", Loopback(0)); err != nil {
		return nil, err
	}
	l.Repoint(upstream)
	go l.accept(context.WithoutCancel(ctx))
	api := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	l.proxy = toxiproxy.NewProxy(api, "link", Loopback(port), l.junction.Addr().String())
	if err := l.proxy.Start(); err != nil {
		return nil, errors.Join(err, l.junction.Close())
	}
	return l, nil
}

// NewLink opens a link that ends with the test.
func NewLink(tb testing.TB, upstream string) *Link {
	tb.Helper()
	l, err := StartLink(tb.Context(), upstream)
	closeAfter(tb, l, err)
	return l
}

// Addr is the host:port to connect to.
func (l *Link) Addr() string { return l.proxy.Listen }

// MySQLURL is the mysql.url of the program's account, through the link.
func (l *Link) MySQLURL() string { return fmt.Sprintf("mysql://%s:%s@%s", User, Password, l.Addr()) }

// RedisURL is the redis.url of database 0, through the link.
func (l *Link) RedisURL() string { return fmt.Sprintf("redis://%s/0", l.Addr()) }

// Repoint leads new connections to another server. Open ones stay, as after a change in DNS.
func (l *Link) Repoint(upstream string) { l.upstream.Store(&upstream) }

// Cut closes all connections, and refuses new ones.
func (l *Link) Cut() { l.proxy.Stop() }

// CutAfter closes each connection once the server has sent so many more bytes on it.
func (l *Link) CutAfter(bytes int) error {
	return l.poison("limit_data", "downstream", fmt.Sprintf(`{"bytes": %d}`, bytes))
}

// Silence drops all data, and leaves connections open. Mend closes them.
func (l *Link) Silence() error {
	return errors.Join(l.poison("timeout", "upstream", "{}"), l.poison("timeout", "downstream", "{}"))
}

// Delay holds back what the server sends, in whole milliseconds.
func (l *Link) Delay(d time.Duration) error {
	return l.poison("latency", "downstream", fmt.Sprintf(`{"latency": %d}`, d.Milliseconds()))
}

func (l *Link) poison(kind, stream, attributes string) error {
	toxic := fmt.Sprintf(`{"type": %q, "stream": %q, "attributes": %s}`, kind, stream, attributes)
	_, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(toxic))
	return err
}

// Mend ends every fault.
func (l *Link) Mend(ctx context.Context) error {
	l.proxy.Toxics.ResetToxics(ctx)
	if err := l.proxy.Start(); !errors.Is(err, toxiproxy.ErrProxyAlreadyStarted) {
		return err
	}
	return nil
}

// Close cuts the link for good.
func (l *Link) Close() error {
	l.Cut()
	return l.junction.Close()
}

func (l *Link) accept(ctx context.Context) {
	for {
		client, err := l.junction.Accept()
		if err != nil {
			return
		}
		go l.forward(ctx, client)
	}
}

// forward passes a failure of either side on to the other by closing it.
func (l *Link) forward(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", *l.upstream.Load())
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}
