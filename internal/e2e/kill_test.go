package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"unstale/internal/testserver"
)

func TestKillsMissNoKey(t *testing.T) {
	t.Parallel()
	for _, version := range testserver.MySQLVersions() {
		for name, gtid := range map[string]bool{"gtid": true, "file-position": false} {
			if version == testserver.MariaDB && !gtid {
				continue // its GTIDs cannot be turned off
			}
			t.Run(string(version)+"/"+name, func(t *testing.T) {
				t.Parallel()
				testKills(t, testserver.MySQLOptions{Version: version, GTID: gtid})
			})
		}
	}
}

func testKills(t *testing.T, options testserver.MySQLOptions) {
	const kills = 50
	s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, options)})
	s.start()
	// A sweep would hide a missed key, but it would take this one too.
	s.cache(productKey(2))

	finishWriting := s.keepInserting()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range kills {
		// Were every life short, the last one would replay everything.
		if i%4 == 0 {
			s.waitForNewCheckpoint()
		}
		time.Sleep(time.Duration(random.Int64N(int64(300 * time.Millisecond))))
		s.kill()
		require.NoError(t, s.program.Launch(t.Context()))
	}
	keys := finishWriting()

	s.catchUp()
	require.NoError(t, s.gone(keys...))
	s.requireKept(productKey(2))
	saved, err := s.program.Checkpoint()
	require.NoError(t, err)
	require.Equal(t, options.GTID, saved.Position.GTID != "", "whether the checkpoint has GTIDs")
	t.Logf("%d kills, %d keys", kills, len(keys))
}

func (s *shop) waitForNewCheckpoint() {
	s.t.Helper()
	old, err := s.program.Checkpoint()
	require.NoError(s.t, err)
	require.NoError(s.t, s.program.Until(s.t.Context(), func() error {
		saved, err := s.program.Checkpoint()
		if err == nil && !old.Position.Before(saved.Position) {
			return errors.New("the checkpoint stands still")
		}
		return err
	}))
}

// keepInserting caches keys and inserts their rows until finish is called,
// which returns the keys. Each row is written once, so that no later change
// can make up for a missed one.
func (s *shop) keepInserting() (finish func() []string) {
	var (
		keys   []string
		writer errgroup.Group
	)
	writing, stop := context.WithCancel(s.t.Context())
	writer.Go(func() error {
		random := rand.New(rand.NewPCG(3, 4))
		for n := 1; writing.Err() == nil; n++ {
			transaction, added := insertProducts(100+len(keys), 1+random.IntN(3), 1+random.IntN(5))
			if n%200 == 0 {
				transaction += "; FLUSH BINARY LOGS"
			}
			if err := setKeys(s.t.Context(), s.redis.Client, added); err != nil {
				return err
			}
			if _, err := s.db.ExecContext(s.t.Context(), transaction); err != nil {
				return err
			}
			keys = append(keys, added...)
			time.Sleep(10 * time.Millisecond) // leaves the processor to the other tests
		}
		return nil
	})
	return func() []string {
		s.t.Helper()
		stop()
		require.NoError(s.t, writer.Wait())
		require.NotEmpty(s.t, keys)
		return keys
	}
}

// insertProducts makes one transaction of several statements, and its keys.
func insertProducts(firstID, statements, rowsEach int) (transaction string, keys []string) {
	parts := []string{"BEGIN"}
	for range statements {
		rows := make([]string, rowsEach)
		for i := range rows {
			id := firstID + len(keys)
			rows[i] = fmt.Sprintf("(%d)", id)
			keys = append(keys, productKey(id))
		}
		parts = append(parts, "INSERT INTO p (id) VALUES "+strings.Join(rows, ","))
	}
	return strings.Join(append(parts, "COMMIT"), "; "), keys
}
