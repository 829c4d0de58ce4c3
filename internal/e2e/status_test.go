package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/stats"
	"unstale/internal/testserver"
)

func TestStatusFollowsTheDaemon(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: borrowMySQL(t, version), settings: "repeat_after = []\n"})
		s.prints(1, "status", "STOPPED", "checkpoint none found")

		s.cache(productKey(1))
		s.start()
		s.exec("UPDATE p SET v = 1 WHERE id = 1")
		s.catchUp()
		s.eventually(func() error {
			result, err := s.program.Command(t.Context(), "status", "--json")
			require.NoError(t, err)
			var snapshot stats.Snapshot
			require.NoError(t, json.Unmarshal([]byte(result.Stdout), &snapshot))
			if !snapshot.Active || len(snapshot.Rules) == 0 || snapshot.Rules[0].Removed != 1 {
				return fmt.Errorf("the delete does not show in %s", result.Stdout)
			}
			return nil
		})
		s.prints(0, "status", "FRESH", "shop.p 1 3 1")

		s.stop()
		s.prints(1, "status", "STOPPED", "nothing has changed since")
		s.exec("UPDATE p SET v = 2")
		require.NoError(t, os.RemoveAll(s.program.StateDir())) // as on another machine
		s.prints(1, "status", "are waiting")
		s.prints(1, "status --json", `"active": false`, `"caught_up": false`)
		require.NoError(t, s.redis.Kill())
		s.prints(1, "status", "UNKNOWN")
	})
}
