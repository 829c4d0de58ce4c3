package e2e

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

func TestDryRunTouchesNothing(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: borrowMySQL(t, version)})
		s.cache(productKey(1))
		printed := func(pattern string) {
			s.eventually(func() error {
				if !regexp.MustCompile(pattern).MatchString(s.program.Output()) {
					return fmt.Errorf("nothing matches %s", pattern)
				}
				return nil
			})
		}

		require.NoError(t, s.program.Start(t.Context(), "--dry-run"))
		s.exec("UPDATE p SET v = 1 WHERE id = 1")
		printed(`shop\.p +1 +3 +0`)
		s.stop()
		require.NotContains(t, s.program.Output(), productKey(1))

		require.NoError(t, s.program.Start(t.Context(), "--dry-run", "--show-keys"))
		s.exec("UPDATE p SET v = 2 WHERE id = 1; TRUNCATE p")
		printed(`(?s)delete product:1:detail\n.*sweep: delete product:\*:detail\n`)
		s.stop()

		require.Equal(t, []string{productKey(1)}, s.redis.Client.Keys(t.Context(), "*").Val())
		require.NoDirExists(t, s.program.StateDir())
		s.prints(2, "run --show-keys", "--dry-run")
	})
}
