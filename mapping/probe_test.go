package mapping_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
	"unstale/internal/testserver"
)

func TestProbesFindRowsByIndex(t *testing.T) {
	const uuid = "11223344-5566-7788-9900-aabbccdd0000"
	cases := []struct {
		definition, value string
		column            change.Column
		placeholder       string
		present, absent   string
	}{
		{"BIGINT", "-9007199254740993", change.Column{Type: "bigint"}, "c", "-9007199254740993", "-9007199254740992"},
		{"BIGINT UNSIGNED", "18446744073709551615", change.Column{Type: "bigint", Unsigned: true}, "c", "18446744073709551615", "18446744073709551614"},
		{"BIT(9)", "300", change.Column{Type: "bit"}, "c", "300", "3"},
		{"YEAR", "2024", change.Column{Type: "year"}, "c", "2024", "2025"},
		{"DECIMAL(30,2)", "12345678901234567890.01", change.Column{Type: "decimal"}, "c", "12345678901234567890.01", "12345678901234567890.02"},
		{"DATE", "'2026-02-03'", change.Column{Type: "date"}, "c", "2026-02-03", "2026-99-99"},
		{"DATETIME(3)", "'2026-02-03 04:05:06.7'", change.Column{Type: "datetime"}, "c", "2026-02-03 04:05:06.700", "2026-02-03 04:05:06.701"},
		{"VARCHAR(9) COLLATE utf8mb4_unicode_ci", "'É🙂'", change.Column{Type: "varchar", Charset: "utf8mb4"}, "c", "É🙂", "é🙂"},
		{"VARCHAR(9) COLLATE utf8mb4_bin", "'a'", change.Column{Type: "varchar", Charset: "utf8mb4"}, "c", "a", "\xff"},
		{"CHAR(9) COLLATE latin1_german1_ci", "'café'", change.Column{Type: "char", Charset: "latin1"}, "c", "café", "商\xff"},
		{"ENUM('2','1') CHARSET utf8mb4", "'1'", change.Column{Type: "enum", Charset: "utf8mb4"}, "c", "1", "2"},
		{"VARBINARY(9)", "x'ff00'", change.Column{Type: "varbinary"}, "c", "\xff\x00", "\xff"},
		{"BINARY(2)", "x'ff00'", change.Column{Type: "binary"}, "hex(c)", "ff00", "ff01"},
		{"BINARY(16)", "x'11223344556677889900aabbccdd0000'", change.Column{Type: "binary"}, "uuid(c)", uuid, "0" + uuid[1:]},
	}
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		server := testserver.NewMySQL(t, testserver.MySQLOptions{Version: version})
		require.NoError(t, server.Exec(t.Context(), "CREATE DATABASE IF NOT EXISTS shop"))
		for _, c := range cases {
			require.NoError(t, server.Exec(t.Context(),
				"DROP TABLE IF EXISTS shop.p",
				fmt.Sprintf("CREATE TABLE shop.p (c %s UNIQUE, filler INT)", c.definition),
				fmt.Sprintf("INSERT INTO shop.p (c) VALUES (%s), (NULL), (NULL), (NULL), (NULL)", c.value)))
			c.column.Name = "c"
			rules, err := compileKeys("k:<" + c.placeholder + ">")
			require.NoError(t, err)
			source := rules.Owned(change.Schema{shop("p"): {Columns: []change.Column{c.column}}})[0].Sources[0]
			for text, want := range map[string]bool{c.present: true, c.absent: false} {
				group := []byte(matcher(t, source.Key).Groups("k:" + text)[0])
				var found bool
				require.NoError(t, server.DB.QueryRowContext(t.Context(), "SELECT EXISTS("+source.Exists+")", group).Scan(&found), c.definition)
				assert.Equal(t, want, found, "%s: %q", c.definition, text)
			}
			if c.column.Type == "enum" {
				continue // MariaDB reads an ENUM's whole index
			}
			var plan string
			require.NoError(t, server.DB.QueryRowContext(t.Context(), "EXPLAIN FORMAT=JSON "+source.Exists, []byte(c.present)).Scan(&plan))
			assert.Regexp(t, `"access_type": "(const|ref|range)"|index_range_scan|index_lookup|fetched before execution`, plan, c.definition)
		}
	})
}
