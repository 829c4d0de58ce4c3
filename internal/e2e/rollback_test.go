package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

// checkReplay sends Redis back in time while MySQL is idle, and while the program runs or is stopped.
func (s *shop) checkReplay(top topology, stopped bool) {
	s.t.Helper()
	earlier, undone, untouched := productKeys(1, 20), productKeys(21, 40), productKeys(41, shopProducts)
	s.updateProducts(1, 20)
	s.catchUp()
	s.cache(productKeys(1, shopProducts)...)
	require.NoError(s.t, top.remember(s.t.Context()))
	s.updateProducts(21, 40)
	s.catchUp()
	require.NoError(s.t, s.gone(undone...))

	if stopped {
		s.stop()
	}
	require.NoError(s.t, top.goBack(s.t.Context()))
	if stopped {
		require.NotEmpty(s.t, s.cached(undone...), "nothing was undone")
		s.start()
	}
	s.requireGone(undone...)
	s.catchUp()
	s.requireKept(append(earlier, untouched...)...)
	require.Zero(s.t, s.program.Logged("swept"))
}

func TestSnapshotFromBeforeTheFirstStartSweeps(t *testing.T) {
	t.Parallel()
	top := alone(t, testserver.Redis88)
	s := newShopOn(t, top, "")
	s.cache(productKey(1), "product:x:detail")
	require.NoError(t, top.remember(t.Context()))
	s.start()
	s.updateProducts(1, 1)
	s.catchUp()

	require.NoError(t, top.goBack(t.Context()))
	s.requireGone(productKey(1))
	s.catchUp()

	s.stop()
	require.NoError(t, top.goBack(t.Context()))
	s.requireKept(productKey(1))
	s.start()
	s.requireGone(productKey(1))
	s.requireKept("product:x:detail")
}

func TestFlushedRedisIsNotSwept(t *testing.T) {
	t.Parallel()
	s := newShopOn(t, alone(t, testserver.Redis88), "")
	s.start()
	s.stop()
	s.do("FLUSHALL")
	s.cache(productKey(1), productKey(2))
	s.updateProducts(1, 1)
	s.start()
	s.requireOnlyFirstProductGone()
}
