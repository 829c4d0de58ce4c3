package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

// secondCopy is the same shop as seen by another copy of the program, with
// a state_dir of its own. edits are pairs of old and new text in its configuration.
func (s *shop) secondCopy(edits ...string) *shop {
	s.t.Helper()
	config, err := os.ReadFile(s.program.ConfigPath())
	require.NoError(s.t, err)
	second := *s
	second.program = testserver.NewProgram(s.t, strings.NewReplacer(edits...).Replace(string(config)))
	return &second
}

func (s *shop) startAsStandby() {
	s.t.Helper()
	require.NoError(s.t, s.program.Launch(s.t.Context()))
	require.NoError(s.t, s.program.WaitLog(s.t.Context(), "standby", 1))
}

func (s *shop) leaseHolder() any { return s.do("HGET unstale:default:lease id").Val() }

func TestStandbyTakesOver(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		signal syscall.Signal
		within time.Duration
	}{
		{syscall.SIGKILL, 3 * time.Second},
		{syscall.SIGTERM, 1500 * time.Millisecond}, // sooner than a lease can lapse
	} {
		t.Run(c.signal.String(), func(t *testing.T) {
			t.Parallel()
			first := newShopOn(t, alone(t, testserver.Redis88), "")
			first.start()
			second := first.secondCopy()
			second.startAsStandby()
			first.requireExactUpdate()
			require.Zero(t, second.program.Logged("streaming"))
			first.cache(productKey(1), productKey(3))
			holder := first.leaseHolder()

			stopped := time.Now()
			require.NoError(t, first.program.Signal(c.signal))
			first.updateProducts(3, 3)
			second.eventually(func() error {
				if now := second.leaseHolder(); now == nil || now == holder {
					return os.ErrNotExist
				}
				return nil
			})
			require.Less(t, time.Since(stopped), c.within)
			second.requireGone(productKey(3))
			t.Logf("the key went %v after the signal", time.Since(stopped))
			second.catchUp()
			second.requireKept(productKey(1), productKey(2))
		})
	}
}

func TestRestartOnItsOwnStateDirDoesNotWait(t *testing.T) {
	t.Parallel()
	s := newShopOn(t, alone(t, testserver.Redis88), "")
	s.start()
	s.kill()
	s.do("PERSIST unstale:default:lease")
	s.start()
	require.Zero(t, s.program.Logged("standby"))
}

func TestCopyWithOtherRulesIsHandedTheLease(t *testing.T) {
	t.Parallel()
	old := newShopOn(t, alone(t, testserver.Redis88), "")
	old.start()
	updated := old.secondCopy("slug:<slug>", "name:<slug>")
	updated.start()
	require.NoError(t, old.program.WaitLog(t.Context(), "standby", 1))

	old.cache("slug:a", "name:a")
	old.updateProducts(1, 1)
	updated.catchUp()
	require.Equal(t, []string{"slug:a"}, old.cached("slug:a", "name:a"))
	require.Zero(t, updated.program.Logged("standby"))
}

func TestCopyOfAnotherSourceIsRefused(t *testing.T) {
	t.Parallel()
	s := newShopOn(t, alone(t, testserver.Redis88), "")
	s.start()
	other := borrowMySQL(t, s.mysql.Version)
	require.NoError(t, other.Exec(t.Context(), shopSchema))

	requireOneMessage(t, s.secondCopy(s.mysql.URL(), other.URL()).refusal(), "another mysql source", "its own name")
	s.requireExactUpdate()
}

func TestStandbyRemembersWhatRedisLoses(t *testing.T) {
	t.Parallel()
	top := alone(t, testserver.Redis88)
	first := newShopOn(t, top, "")
	first.cache(productKey(1))
	require.NoError(t, top.remember(t.Context())) // without a checkpoint
	first.start()
	second := first.secondCopy()
	second.startAsStandby()
	first.updateProducts(1, 1)
	first.catchUp()
	first.awaitSaves(2)

	first.kill()
	require.NoError(t, top.goBack(t.Context()))
	second.requireGone(productKey(1))
}

// As a standby it would keep its --from for a takeover, and then skip what the other had left.
func TestCopyWithFromStartsAtOnce(t *testing.T) {
	t.Parallel()
	first := newShopOn(t, alone(t, testserver.Redis88), "")
	first.start()
	second := first.secondCopy()
	require.NoError(t, second.program.Launch(t.Context(), "--from", "now"))
	second.eventually(func() error { return second.logged("streaming") })
	require.NoError(t, first.program.WaitLog(t.Context(), "standby", 1))
}
