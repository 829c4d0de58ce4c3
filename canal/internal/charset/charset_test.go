package charset

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

func TestAppend(t *testing.T) {
	for _, c := range []struct {
		charset, text, want string
		certain             bool
	}{
		{"utf8mb4", "🙂", "🙂", true},
		{"latin1", "caf\xe9\x80\x81", "café€\u0081", true},
		{"gbk", "\xc9\xcc\xc6\xb7", "商品", true},
		{"gbk", "\xc9", "", false},
		{"sjis", "\xb1\x81\x60", "", false},
		{"utf16", "\xfe\xff\x00a", "\ufeffa", true},
		{"dec8", "abc", "abc", true},
		{"dec8", "\xe9", "", false},
		{"swe7", "{", "", false},
		{"", "abc", "", false},
	} {
		got, certain := NewDecoder(c.charset).Append([]byte("k:"), []byte(c.text))
		require.Equal(t, "k:"+c.want, string(got), c)
		require.Equal(t, c.certain, certain, c)
	}
}

// sequences are queries for the byte sequences that may be one character.
func sequences(name string, maxLength int) []string {
	const one, two = "SELECT n AS s FROM b", "SELECT CONCAT(x.n, y.n) AS s FROM b x, b y"
	switch {
	case name == "utf32":
		return []string{"SELECT CONCAT(X'0001', x.n, y.n) AS s FROM b x, b y"}
	case name == "gb18030":
		return []string{one, two, `SELECT CONCAT(w.n, x.n, y.n, z.n) AS s FROM b w, b x, b y, b z
			WHERE w.n IN (X'81', X'82', X'83', X'84', X'90', X'E3') AND x.n BETWEEN '0' AND '9' AND y.n > X'80' AND z.n BETWEEN '0' AND '9'`}
	case name == "ujis", name == "eucjpms":
		return []string{one, two, "SELECT CONCAT(X'8F', x.n, y.n) AS s FROM b x, b y WHERE x.n > X'A0'"}
	case maxLength > 1:
		return []string{one, two}
	}
	return []string{one}
}

func TestEveryCharacterIsAsTheServerConvertsItOrUncertain(t *testing.T) {
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		server := testserver.NewMySQL(t, testserver.MySQLOptions{Version: version})
		values := "(X'00')"
		for n := 1; n < 256; n++ {
			values += fmt.Sprintf(",(X'%02x')", n)
		}
		require.NoError(t, server.Exec(t.Context(), "CREATE DATABASE c", "CREATE TABLE c.b (n VARBINARY(1))", "INSERT INTO c.b VALUES "+values))
		db, err := server.Open("c")
		require.NoError(t, err)
		defer db.Close()

		for name, definition := range definitions {
			var maxLength int
			err := db.QueryRowContext(t.Context(),
				"SELECT COALESCE(MAX(MAXLEN), 0) FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME = ?", name).Scan(&maxLength)
			require.NoError(t, err)
			if maxLength > 0 && definition.shares != everything {
				compareWithServer(t, db, name, sequences(name, maxLength))
			}
		}
	})
}

func compareWithServer(t *testing.T, db *sql.DB, name string, queries []string) {
	t.Helper()
	decoder, right := NewDecoder(name), 0
	var wrong [][]byte
	for _, query := range queries {
		eachRow(t, db, fmt.Sprintf(`SELECT s, CONVERT(CONVERT(s USING %s) USING utf8mb4) FROM (%s) q
			WHERE HEX(CONVERT(s USING %[1]s)) = HEX(s) AND CHAR_LENGTH(CONVERT(s USING %[1]s)) = 1`, name, query),
			func(raw, want []byte) {
				if got, certain := decoder.Append(nil, raw); string(got) == string(want) {
					right++
				} else if certain {
					wrong = append(wrong, raw)
				}
			})
	}
	if len(wrong) > 0 || right < 128 {
		t.Errorf("%s: %d characters are right, and these are wrong: %x", name, right, wrong)
	}
}

func eachRow(t *testing.T, db *sql.DB, query string, each func(raw, converted []byte)) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	require.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		var raw, converted []byte
		require.NoError(t, rows.Scan(&raw, &converted))
		each(raw, converted)
	}
	require.NoError(t, rows.Err())
}
