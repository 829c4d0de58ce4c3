package checkpoint

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLedgerSettlesUpToTheOldestUnfinishedEntry(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ledger := NewLedger(-1)
	var entries []*Entry[int]
	var holds []int
	for range 2000 {
		oldest := slices.IndexFunc(holds, func(n int) bool { return n > 0 })
		value, next := ledger.Settled()
		if oldest < 0 {
			require.Equal(t, len(entries)-1, value)
			require.Nil(t, next)
		} else {
			require.Equal(t, oldest-1, value)
			require.Same(t, entries[oldest], next)
		}

		switch i := oldest + random.IntN(4); {
		case oldest < 0 || i >= len(entries):
			entries, holds = append(entries, ledger.Append(len(entries))), append(holds, 1)
		case holds[i] == 0:
		case random.IntN(4) == 0:
			entries[i].Hold()
			holds[i]++
		default:
			entries[i].Release()
			holds[i]--
		}
	}
}
