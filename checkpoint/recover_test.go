package checkpoint

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/change"
)

func at(offset uint64) Checkpoint { return Checkpoint{Position: change.Bookmark{Offset: offset}} }

func copyIn(primary, history string, serial int64, stored []byte) Copy {
	target, _, _ := strings.Cut(primary, "{")
	return Copy{Primary: primary, Target: target, Stamp: Stamp{history, serial}, Stored: stored}
}

func recovered(t *testing.T, own *Checkpoint, copies ...Copy) (offsets []uint64, unknown []string) {
	t.Helper()
	r, err := Recover(own, copies)
	require.NoError(t, err)
	for _, c := range r.Candidates {
		offsets = append(offsets, c.Position.Offset)
	}
	return offsets, r.Unknown
}

func TestRecover(t *testing.T) {
	own := at(50)
	own.Stamps = map[string]Stamp{"one": {"a", 5}, "many{1}": {"b", 5}, "many{2}": {"c", 5}}
	older, newer := encode(t, at(10)), encode(t, at(90))
	shard1, shard2 := copyIn("many{1}", "b", 5, older), copyIn("many{2}", "c", 5, older)
	for _, c := range []struct {
		name    string
		own     *Checkpoint
		copies  []Copy
		offsets []uint64
		unknown []string
	}{
		{"first start", nil, []Copy{copyIn("one", "a", 0, nil)}, nil, nil},
		{"no file", nil, []Copy{copyIn("one", "a", 5, older)}, []uint64{10}, nil},
		{"as we left it", &own, []Copy{copyIn("one", "a", 5, older)}, []uint64{50}, nil},
		{"another copy went on", &own, []Copy{copyIn("one", "a", 9, newer)}, []uint64{90}, nil},
		{"went back", &own, []Copy{copyIn("one", "a", 2, older)}, []uint64{10}, nil},
		{"restarted just after a save", &own, []Copy{copyIn("one", "z", 5, older)}, []uint64{10}, nil},
		{"one shard went back", &own, []Copy{shard1, copyIn("many{2}", "z", 2, older)}, []uint64{50, 10}, nil},
		{"unreachable", &own, []Copy{{Target: "one", Unreachable: true}}, []uint64{50}, nil},
		{"evicted", &own, []Copy{copyIn("one", "a", 0, nil)}, []uint64{50}, nil},
		{"missing after a restart", &own, []Copy{copyIn("one", "z", 0, nil)}, []uint64{50}, []string{"one"}},
		{"damaged", &own, []Copy{copyIn("one", "a", 6, []byte("{"))}, []uint64{50}, []string{"one"}},
		{"a new target", &own, []Copy{copyIn("other", "z", 0, nil)}, []uint64{50}, nil},
		{"a new shard", &own, []Copy{shard1, shard2, copyIn("many{3}", "z", 0, nil)}, []uint64{50}, nil},
		{"resharded", &own, []Copy{shard1, copyIn("many{3}", "c", 0, nil)}, []uint64{50}, nil},
		{"resharded and failed over", &own, []Copy{shard1, copyIn("many{3}", "z", 0, nil)}, []uint64{50}, []string{"many"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			offsets, unknown := recovered(t, c.own, c.copies...)
			require.Equal(t, c.offsets, offsets)
			require.Equal(t, c.unknown, unknown)
		})
	}

	_, err := Recover(&own, []Copy{copyIn("one", "a", 6, []byte(`{"version":2}`))})
	require.ErrorIs(t, err, ErrNewer)
}

func TestAdoptedCheckpointYieldsToRedis(t *testing.T) {
	ahead, behind := copyIn("many{1}", "a", 5, encode(t, at(50))), copyIn("many{2}", "b", 2, encode(t, at(10)))
	own := Adopt([]Copy{ahead, behind})

	offsets, _ := recovered(t, own, ahead, behind)
	require.Equal(t, []uint64{50, 10}, offsets)

	offsets, unknown := recovered(t, own, copyIn("many{1}", "z", 0, nil))
	require.Equal(t, []uint64{50}, offsets)
	require.Equal(t, []string{"many"}, unknown)

	require.Nil(t, Adopt([]Copy{copyIn("one", "a", 5, []byte("{"))}))
}
