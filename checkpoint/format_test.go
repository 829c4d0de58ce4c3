package checkpoint

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/change"
)

// format1 is what testdata/format1.json holds: every field of that format. Neither may ever change.
func format1() Checkpoint {
	products, brands := change.Table{Database: "shop", Name: "products"}, change.Table{Database: "shop", Name: "brands"}
	bookmark := func(offset uint64, gtid string) change.Bookmark {
		return change.Bookmark{Server: "db1", File: "binlog.000007", Offset: offset, Created: 1700000000, GTID: &gtid, MariaDB: true}
	}
	pattern := func(start string) change.Pattern {
		return change.Pattern{Glob: start + "*", Exact: "^" + start + "([0-9]+)$", Literal: start}
	}
	sweeps := []change.Sweep{{
		Route: change.Route{Rule: "products", Target: "default", Action: change.DeleteField, MemberPrefix: "page:"},
		Key:   pattern("café:7:"), Field: pattern("f7"), WideKey: pattern("café:"), WideField: pattern("f"),
		Unless: "SELECT 1 FROM shop.products WHERE id = ?",
	}}
	return Checkpoint{
		Position: bookmark(1<<33, "0-1-5"),
		Seen:     bookmark(1<<34, "0-1-9"),
		Layouts: &change.Layouts{
			Schema: change.Schema{products: {
				Columns: []change.Column{{
					Name: "size", Type: "enum", Unsigned: true, Zerofill: true, Virtual: true, Scale: new(2), Charset: "latin1", Labels: []string{"S", "é"},
				}},
				Former: []change.Column{{Name: "old"}},
				Unique: [][]string{{"id"}, {"brand_id", "size"}},
				Cascades: []change.ForeignKey{{
					Columns: []string{"brand_id"}, Parent: brands, ParentColumns: []string{"id"}, OnDelete: change.Cascade, OnUpdate: change.SetNull,
				}},
			}},
			Doubts: map[change.Table]change.Doubt{products: {File: "binlog.000008", Offset: 4, KeysOnly: true, Used: true}},
		},
		Results: map[string][]change.Column{"SELECT ?": {{Name: "product_id", Type: "int"}}},
		Sweeps:  sweeps,
		Prepared: map[string]Prepared{"xid": {Tables: []change.Table{products}, Rules: "digest", Work: &change.Batch{
			Keys:    change.Keys{}.Append(change.Key{Route: 300, Name: []byte("key\xff"), Field: []byte("field")}),
			Sweeps:  sweeps,
			Lookups: []change.Lookup{{Rule: "brands", SQL: "SELECT ?", Args: []change.Arg{{Kind: change.BinaryArg, Text: []byte{0, 255}}}, Context: []byte{1}}},
		}}},
		Behind: []string{"replica:3306"},
		Stamps: map[string]Stamp{"default{3}": {History: "abc", Serial: 12}},
	}
}

func encode(tb testing.TB, c Checkpoint) []byte {
	tb.Helper()
	stored, err := new(Encoder).Encode(c)
	require.NoError(tb, err)
	return stored
}

func TestFormat1OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/format1.json")
	require.NoError(t, err)
	c, err := Decode(stored)
	require.NoError(t, err)
	require.Equal(t, format1(), *c)
}

func TestRoundTripFollowsTheLayouts(t *testing.T) {
	var encoder Encoder
	empty := Checkpoint{Position: change.Bookmark{GTID: new("")}, Layouts: &change.Layouts{Schema: change.Schema{}, Doubts: map[change.Table]change.Doubt{}}}
	for _, want := range []Checkpoint{format1(), empty, empty, format1()} {
		stored, err := encoder.Encode(want)
		require.NoError(t, err)
		c, err := Decode(stored)
		require.NoError(t, err)
		require.Equal(t, want, *c)
	}
}

func TestEveryDamagedByteIsDetected(t *testing.T) {
	stored := bytes.TrimSpace(encode(t, format1()))
	versionAt := len(`{"version":`)
	for i, original := range stored {
		_, err := Decode(stored[:i])
		require.ErrorIs(t, err, ErrDamaged, "cut at %d", i)
		for bit := range 8 {
			stored[i] = original ^ 1<<bit
			if _, err := Decode(stored); i != versionAt || !errors.Is(err, ErrNewer) {
				require.ErrorIs(t, err, ErrDamaged, "bit %d of byte %d", bit, i)
			}
		}
		stored[i] = original
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	_, err := Decode([]byte(`{"position": ["of another shape"], "version": 2}`))
	require.ErrorIs(t, err, ErrNewer)
}

// FuzzDecode seals its input too, or it would never get past the checksum.
func FuzzDecode(f *testing.F) {
	stored := encode(f, format1())
	f.Add(stored)
	f.Add(stored[:bytes.LastIndex(stored, []byte(checksumField))])
	f.Add([]byte(`{"version":1,"layouts":"AAAA"`))
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, stored := range [][]byte{input, seal(input)} {
			c, err := Decode(stored)
			if err != nil {
				require.True(t, errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewer), err)
				continue
			}
			again, err := Decode(encode(t, *c))
			require.NoError(t, err)
			require.Equal(t, c.Position, again.Position)
			require.Len(t, again.Layouts.Schema, len(c.Layouts.Schema))
		}
	})
}
