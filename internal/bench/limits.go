package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"golang.org/x/sync/errgroup"

	"unstale/internal/testserver"
)

// onlyRead takes the backlog from MySQL and throws it away: no reader is faster.
func (s *stage) onlyRead(ctx context.Context) error {
	conn, err := client.ConnectWithContext(ctx, s.mysql.Addr(), testserver.User, testserver.Password, "", time.Minute)
	if err != nil {
		return err
	}
	defer conn.Close()
	const handshake = "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = 4"
	if _, err := conn.Execute(handshake); err != nil {
		return err
	}

	const packetHeader, serverID = 4, 1
	dump := append(make([]byte, packetHeader), mysql.COM_BINLOG_DUMP)
	dump = binary.LittleEndian.AppendUint32(dump, uint32(s.from.Offset))
	dump = binary.LittleEndian.AppendUint16(dump, replication.BINLOG_DUMP_NON_BLOCK)
	dump = binary.LittleEndian.AppendUint32(dump, serverID)
	conn.ResetSequence()
	if err := conn.WritePacket(append(dump, s.from.File...)); err != nil {
		return err
	}
	return skipPackets(bufio.NewReaderSize(conn.Conn.Conn, 1<<20))
}

// skipPackets reads a dump up to its EOF packet.
func skipPackets(stream *bufio.Reader) error {
	for continued := false; ; {
		head, err := stream.Peek(5) // length, sequence number, first byte
		if err != nil {
			return err
		}
		length := int(mysql.FixedLengthInt(head[:3]))
		if !continued && head[4] == mysql.EOF_HEADER {
			return nil
		}
		if !continued && head[4] == mysql.ERR_HEADER {
			packet, _ := stream.Peek(4 + length)
			return fmt.Errorf("the server refused the dump: %q", packet)
		}
		if _, err := stream.Discard(4 + length); err != nil {
			return err
		}
		continued = length == mysql.MaxPayloadLen
	}
}

// onlyDelete deletes each key once, with a second command always waiting so
// that Redis never idles.
func (s *stage) onlyDelete(ctx context.Context, keys []string) error {
	var senders errgroup.Group
	senders.SetLimit(2)
	for chunk := range slices.Chunk(keys, keysPerCommand) {
		senders.Go(func() error { return s.cache.nodes[0].Unlink(ctx, chunk...).Err() })
	}
	return senders.Wait()
}
