package canal

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	heartbeatPeriod = time.Second
	silenceLimit    = 4 * heartbeatPeriod
	// Before its first event the server may search many files, and sends no heartbeat.
	searchLimit    = 2 * time.Minute
	dumpBufferSize = 256 << 10
)

// dump is a connection on which a server sends its binlog.
type dump struct {
	eventReader
	socket  net.Conn
	release func() bool
}

// openDump asks for the binlog from a file and offset or, if from has none, from its GTIDs.
func (s *Source) openDump(ctx context.Context, from Position) (_ *dump, err error) {
	o := s.options
	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, o.Network, o.Address)
	if err != nil {
		return nil, err
	}
	d := &dump{socket: socket, release: context.AfterFunc(ctx, func() { _ = socket.Close() })}
	defer func() {
		if err != nil {
			d.close()
		}
	}()
	if err := socket.SetDeadline(time.Now().Add(silenceLimit)); err != nil {
		return nil, err
	}
	// This client would send a cleartext password without TLS. The pool, which
	// has logged in to the same server just before, refuses such an account.
	conn, err := client.ConnectWithDialer(ctx, o.Network, o.Address, o.User, o.Password, "",
		func(context.Context, string, string) (net.Conn, error) { return socket, nil },
		func(c *client.Conn) error { c.SetTLSConfig(o.TLS); return nil })
	if err != nil {
		return nil, err
	}
	if err := confirmServer(conn, from.server); err != nil {
		return nil, err
	}
	if err := s.requestBinlog(conn, from); err != nil {
		return nil, err
	}
	// The client has nothing buffered, so events can be read in place, without its copies.
	d.in = bufio.NewReaderSize(&patientReader{conn: conn.Conn.Conn, limit: searchLimit}, dumpBufferSize)
	return d, socket.SetDeadline(time.Time{})
}

func (d *dump) close() {
	d.release()
	_ = d.socket.Close() // nothing was written that could be lost
}

func confirmServer(conn *client.Conn, want string) error {
	found, err := conn.Execute("SELECT " + identitySQL)
	if err != nil {
		return err
	}
	defer found.Close()
	if got, err := found.GetString(0, 0); err != nil || got != want {
		return errServerChanged
	}
	return nil
}

func (s *Source) requestBinlog(conn *client.Conn, from Position) error {
	// Naming a checksum, even NONE, says that we understand them. The long
	// timeout keeps the server from dropping a reader that waits on Redis.
	setup := fmt.Sprintf(`SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',
		@master_heartbeat_period = %d, @source_heartbeat_period = %[1]d,
		@mariadb_slave_capability = 4, net_write_timeout = 3600`, heartbeatPeriod.Nanoseconds())
	byGTID := from.place.file == ""
	if byGTID && from.gtids.mariadb() {
		setup += ", @slave_gtid_strict_mode = 1, @slave_connect_state = " + quoteText(from.gtids.set().String())
	}
	if _, err := conn.Execute(setup); err != nil {
		return err
	}

	id := s.options.ServerID
	if id == 0 {
		id = 1<<30 + rand.Uint32N(1<<30) // it only has to differ from other replicas'
	}
	le := binary.LittleEndian
	packet := make([]byte, 4, 64) // the client fills in the header
	if byGTID && !from.gtids.mariadb() {
		set := from.gtids.set().Encode()
		packet = le.AppendUint32(le.AppendUint16(append(packet, mysql.COM_BINLOG_DUMP_GTID), 0), id)
		packet = le.AppendUint64(le.AppendUint32(packet, 0), firstOffset) // no file name
		packet = append(le.AppendUint32(packet, uint32(len(set))), set...)
	} else {
		packet = le.AppendUint32(append(packet, mysql.COM_BINLOG_DUMP), uint32(max(from.place.offset, firstOffset)))
		packet = append(le.AppendUint32(le.AppendUint16(packet, 0), id), from.place.file...)
	}
	conn.ResetSequence()
	return conn.WritePacket(packet)
}

// patientReader fails a read that hears nothing, not even a heartbeat, for too long.
type patientReader struct {
	conn  net.Conn
	limit time.Duration
}

func (r *patientReader) Read(p []byte) (int, error) {
	if err := r.conn.SetReadDeadline(time.Now().Add(r.limit)); err != nil {
		return 0, err
	}
	r.limit = silenceLimit
	return r.conn.Read(p)
}
