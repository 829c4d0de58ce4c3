package sink

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"syscall"

	"github.com/redis/go-redis/v9"

	"unstale/internal/change"
)

// ErrRefused marks a fault in the set-up, which waiting will not mend.
var ErrRefused = errors.New("refused the connection")

// replyError is an answer from Redis, with no key in it.
type replyError string

func (e replyError) Error() string { return string(e) }

// quotesKey finds where a reply goes on to quote a key or other arguments.
var quotesKey = regexp.MustCompile(`(?s)(, with args beginning with.*|'.*' (key|channel).*| script: .*)$`)

// explain adds the place to an error, and the fix where there is one.
func (t *Target) explain(err error) error {
	place := fmt.Sprintf("Redis %q at %s", t.name, t.address)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s %w: %w; set tls_ca and tls_server_name to match its certificate", place, ErrRefused, err)
	}
	if isTLSAlert(err) {
		return fmt.Errorf("%s %w: %w; set tls_cert and tls_key to a certificate that it accepts", place, ErrRefused, err)
	}
	reply, ok := errors.AsType[redis.Error](err)
	if !ok {
		return fmt.Errorf("%s: %w", place, err)
	}
	safe := replyError(quotesKey.ReplaceAllString(reply.Error(), ""))
	switch {
	case redis.IsAuthError(err), redis.HasErrorPrefix(err, "AUTH"):
		return fmt.Errorf("%s %w: %w; check the user and password", place, ErrRefused, safe)
	case redis.HasErrorPrefix(err, "DB index"), redis.HasErrorPrefix(err, "SELECT is not allowed"):
		return fmt.Errorf("%s %w: %w; check the database number in its url", place, ErrRefused, safe)
	case redis.IsPermissionError(err):
		return fmt.Errorf("%s: %w; unstale check prints the ACL that is needed", place, safe)
	}
	return fmt.Errorf("%s: %w", place, safe)
}

// note explains an error, if there is one, and learns from it.
func (t *Target) note(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if redis.IsTryAgainError(err) {
		t.migrating.see()
	} else if redis.IsOOMError(err) {
		t.full.see()
	}
	if cluster, ok := t.connected().(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx) // a timeout does not make it look for a new primary
	}
	return t.explain(err)
}

// unreachable reports whether err is anything but an answer from Redis.
func unreachable(err error) bool {
	_, answered := errors.AsType[replyError](err)
	return err != nil && !answered
}

func wrongType(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }

// permanent reports whether a key will always give this error.
func permanent(err error) bool {
	return wrongType(err) || redis.HasErrorPrefix(err, "value is not an integer") || redis.HasErrorPrefix(err, "increment or decrement would overflow")
}

func (t *Target) wrongKind(route change.Route, err error) error {
	return fmt.Errorf("rule %s: %w; its template names a key of another kind", route.Rule, t.explain(err))
}

func isTLSAlert(err error) bool {
	alert, ok := errors.AsType[*net.OpError](err)
	return ok && alert.Op == "remote error"
}

// alertingConn tells why a write failed. In TLS 1.3 a server refuses a client's
// certificate after the handshake, and may hang up before the first write.
type alertingConn struct{ net.Conn }

func (c alertingConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		if _, reason := c.Read(make([]byte, 1)); isTLSAlert(reason) {
			return n, reason
		}
	}
	return n, err
}
