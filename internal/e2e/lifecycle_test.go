package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

func TestSIGTERMDrainsRepeatsAndSaves(t *testing.T) {
	t.Parallel()
	s := newShop(t, shopOptions{})
	s.start()
	s.cache(productKey(1))
	s.exec("UPDATE p SET v = 1 WHERE id = 1")
	s.requireGone(productKey(1))
	s.cache(productKey(1)) // a late refill, which only the repeat removes

	s.stop()

	require.NoError(t, s.gone(productKey(1)))
	s.catchUp() // passes only on the saved checkpoint, as the program has exited

	s.cache(productKey(1))
	s.start()
	s.exec("UPDATE p SET v = 1 WHERE id = 2")
	s.catchUp()
	s.requireKept(productKey(1)) // nothing was left to replay
}

func TestSecondProcessOnOneStateDirIsRefused(t *testing.T) {
	t.Parallel()
	s := newShop(t, shopOptions{})
	s.start()

	result, err := s.program.Command(t.Context(), "run")
	require.NoError(t, err)
	require.NotZero(t, result.Code)
	requireOneMessage(t, result, "state_dir")

	s.requireExactUpdate()
}

func TestLogsHoldNoKeysOrPasswords(t *testing.T) {
	t.Parallel()
	const redisPassword, slug = "s3cret-of-redis", "reset-token-8f3a"
	s := newShop(t, shopOptions{redis: testserver.NewRedis(t, testserver.RedisOptions{Password: redisPassword})})
	s.start()
	s.cache("slug:" + slug)
	s.exec("UPDATE p SET slug = '" + slug + "' WHERE id = 1")
	s.requireGone("slug:" + slug)
	s.stop()

	for _, secret := range []string{testserver.Password, redisPassword, slug} {
		require.NotContains(t, s.program.Logs(), secret)
	}
}
