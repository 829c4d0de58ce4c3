package canal

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	driver "github.com/go-sql-driver/mysql"
)

// ErrHistoryLost says that the binlog no longer holds what happened since a position.
var ErrHistoryLost = errors.New("the binlog does not reach back to the checkpoint")

// errBrokenEvent marks an event that did not arrive as it was written.
var errBrokenEvent = errors.New("broken binlog event")

// Problem is a fault in a server's set-up, which waiting will not mend.
type Problem struct{ Cause, Fix string } //nolint:errname // it is what users are told about their server

func (p *Problem) Error() string { return p.Cause + "; " + p.Fix }

func lost(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrHistoryLost, fmt.Sprintf(format, args...))
}

// serverError gives the number and text of an error that the server sent, through either client.
func serverError(err error) (number uint16, message string) {
	if e, ok := errors.AsType[*driver.MySQLError](err); ok {
		return e.Number, e.Message
	}
	if e, ok := errors.AsType[*mysql.MyError](err); ok {
		return e.Code, e.Message
	}
	return 0, ""
}

// Errors that go-mysql has no name for.
const (
	errStatementTimeout        = 1969 // MariaDB
	errQueryTimeout            = 3024
	errSecureTransportRequired = 3159
)

// explain adds the place to an error, and the fix where there is one.
func (s *Source) explain(err error) error {
	if err == nil || is[*Problem](err) || errors.Is(err, ErrHistoryLost) {
		return err
	}
	place := "MySQL at " + s.options.Address
	switch number, message := serverError(err); {
	case number == mysql.ER_ACCESS_DENIED_ERROR:
		return &Problem{place + " refused the login: " + message,
			"check the user and password, and that the account has REPLICATION SLAVE"}
	case number == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR:
		return &Problem{place + ": " + message,
			fmt.Sprintf("run GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %s", quoteText(s.options.User))}
	case number == errSecureTransportRequired, errors.Is(err, driver.ErrCleartextPassword):
		return &Problem{place + " requires TLS for this account", "set tls = true, or tls_ca, under [mysql]"}
	case errors.Is(err, driver.ErrNoTLS), is[tls.RecordHeaderError](err):
		return &Problem{place + " does not offer TLS 1.2 or later", "turn it on in the server, or remove the tls settings under [mysql]"}
	case is[*tls.CertificateVerificationError](err):
		return &Problem{fmt.Sprintf("%s: %v", place, err), "set tls_ca and tls_server_name under [mysql] to match its certificate"}
	case number == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG && strings.Contains(message, "same server"):
		return fmt.Errorf("%s: another replica has this server_id; remove mysql.server_id or give each copy its own", place)
	case number == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG:
		return lost("%s says: %s", place, message)
	}
	return fmt.Errorf("%s: %w", place, err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func quoteText(text string) string { return "'" + mysql.Escape(text) + "'" }
