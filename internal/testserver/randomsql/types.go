package randomsql

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"unstale/internal/testserver"
)

type columnType struct {
	sql      string
	value    func() string // a literal
	asNumber bool          // a key has plain digits where SELECT has not
}

type generator struct {
	*rand.Rand
	version testserver.MySQLVersion
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) columnType() columnType {
	return pick(g, g.integer, g.integer, g.decimal, g.float, g.bit, g.time, g.time, g.text, g.text, g.bytes, g.labels, g.json, g.special)()
}

func (g generator) integer() columnType {
	size := pick(g, "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT")
	sign := pick(g, "", "", " UNSIGNED", " ZEROFILL")
	// The server clamps what is out of range, which gives the limits.
	return columnType{size + sign, func() string { return fmt.Sprint(pick(g, "", "-"), g.Uint64()>>g.IntN(65)) }, sign == " ZEROFILL"}
}

func (g generator) digits(most int) string {
	digits := make([]byte, g.IntN(most+1))
	for i := range digits {
		digits[i] = pick(g, '0', '0'+byte(g.IntN(10)))
	}
	return string(digits)
}

func (g generator) decimal() columnType {
	precision := 1 + g.IntN(65)
	scale := g.IntN(min(precision, 30) + 1)
	return columnType{
		sql:   fmt.Sprintf("DECIMAL(%d,%d)%s", precision, scale, pick(g, "", "", " UNSIGNED", " ZEROFILL")),
		value: func() string { return pick(g, "'0", "'-0") + g.digits(precision-scale) + "." + g.digits(scale) + "'" },
	}
}

func (g generator) float() columnType {
	sql := pick(g, "FLOAT", "DOUBLE")
	if g.IntN(3) == 0 {
		scale := g.IntN(25)
		sql += fmt.Sprintf("(%d,%d)", scale+1+g.IntN(25), scale)
		// A tiny negative value would round to a negative zero, which servers print in different ways.
		return columnType{sql: sql, value: func() string { return fmt.Sprint(pick(g, "0", "1", "-1"), g.digits(20), ".", g.digits(20), "e0") }}
	}
	return columnType{sql: sql, value: func() string {
		return fmt.Sprintf("%.*e", g.IntN(18), pick(g, 0, 1, g.NormFloat64(), g.NormFloat64())*math.Pow10(g.IntN(50)-25))
	}}
}

func (g generator) bit() columnType {
	size := 1 + g.IntN(64)
	return columnType{fmt.Sprintf("BIT(%d)", size), func() string { return fmt.Sprint(g.Uint64() >> (64 - size)) }, true}
}

func (g generator) time() columnType {
	date := func(from, years int) string {
		return fmt.Sprintf("%04d-%02d-%02d", from+g.IntN(years), 1+g.IntN(12), 1+g.IntN(28))
	}
	anyDate := func() string {
		return pick(g, date(0, 10000), date(1960, 80), "0000-00-00", "2024-00-00", "2024-05-00")
	}
	clock := func(hours int) string {
		return fmt.Sprintf("%02d:%02d:%02d.%s0", pick(g, 0, g.IntN(hours)), pick(g, 0, g.IntN(60)), pick(g, 0, g.IntN(60)), g.digits(6))
	}
	scale := fmt.Sprintf("(%d)", pick(g, 0, g.IntN(7), g.IntN(7)))
	return pick(g,
		columnType{sql: "YEAR", value: func() string { return fmt.Sprint(pick(g, 0, 1901+g.IntN(255))) }},
		columnType{sql: "DATE", value: func() string { return "'" + anyDate() + "'" }},
		columnType{sql: "TIME" + scale, value: func() string { return pick(g, "'", "'-") + clock(839) + "'" }},
		columnType{sql: "DATETIME" + scale, value: func() string { return "'" + anyDate() + " " + clock(24) + "'" }},
		columnType{sql: "TIMESTAMP" + scale, value: func() string { return pick(g, "0", "'"+date(1971, 66)+" "+clock(24)+"'") }},
	)
}

// alphabets are characters that each character set has. It has a few of ASCII's too.
var alphabets = [][2]string{
	{"utf8mb4", "é商🙂"}, {"utf8mb4", `\`}, {"utf8", "é商"}, {"ascii", "~"}, {"latin1", "é€ÿ"}, {"latin2", "łő"},
	{"cp1251", "жЯ"}, {"koi8r", "жЯ"}, {"greek", "λΩ"}, {"gbk", `商品乗\`}, {"gb18030", "商é🙂"}, {"big5", "功許"},
	{"sjis", "表ソｱ"}, {"ujis", "表ソｱ"}, {"euckr", "한글"}, {"ucs2", "é商"}, {"utf16", "é🙂"}, {"utf16le", "é🙂"}, {"utf32", "é🙂"},
}

func (g generator) alphabet() [2]string {
	for {
		if choice := pick(g, alphabets...); choice[0] != "gb18030" || g.version != testserver.MariaDB {
			return choice
		}
	}
}

func (g generator) phrase(alphabet string, most int) string {
	letters := []rune(alphabet + `ab1 :*'"<`)
	phrase := make([]rune, pick(g, most, g.IntN(most+1)))
	for i := range phrase {
		phrase[i] = pick(g, letters...)
	}
	return string(phrase)
}

var escaper = strings.NewReplacer(`\`, `\\`, `'`, `''`)

func quote(text string) string { return "'" + escaper.Replace(text) + "'" }

func (g generator) compressed() string {
	if g.version != testserver.MariaDB {
		return ""
	}
	return pick(g, "", " COMPRESSED")
}

func (g generator) text() columnType {
	charset, length := g.alphabet(), pick(g, 1, 10, 10, 63, 64, 85, 86, 255)
	sql := fmt.Sprintf("%s(%d)", pick(g, "CHAR", "VARCHAR"), length)
	if g.IntN(3) == 0 {
		sql, length = pick(g, "TEXT", "MEDIUMTEXT", "LONGTEXT"), 300
	}
	if !strings.HasPrefix(sql, "CHAR") {
		sql += g.compressed()
	}
	return columnType{sql: sql + " CHARACTER SET " + charset[0], value: func() string { return quote(g.phrase(charset[1], length)) }}
}

func (g generator) binary(size int) string {
	value := make([]byte, size)
	for i := range value {
		value[i] = pick(g, 0, 0, ' ', byte(g.IntN(256)))
	}
	return fmt.Sprintf("X'%x'", value)
}

func (g generator) bytes() columnType {
	length := pick(g, 1, 4, 16, 254, 255)
	return columnType{
		sql: pick(g, fmt.Sprintf("BINARY(%d)", length), fmt.Sprintf("VARBINARY(%d)", length)+g.compressed(),
			pick(g, "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB")+g.compressed()),
		value: func() string { return g.binary(g.IntN(length)) },
	}
}

func (g generator) labels() columnType {
	kind, count := "ENUM", pick(g, 1, 3, 3, 255, 256)
	if g.IntN(2) == 0 {
		kind, count = "SET", pick(g, 1, 8, 9, 17, 32, 33, 63)
	}
	// information_schema cannot show characters of four bytes.
	charset := g.alphabet()
	alphabet := strings.ReplaceAll(charset[1], "🙂", "")
	labels := make([]string, count)
	for i := range labels {
		labels[i] = quote(fmt.Sprint(g.phrase(alphabet, 2), "_", i))
	}
	return columnType{
		sql: fmt.Sprintf("%s(%s) CHARACTER SET %s", kind, strings.Join(labels, ","), charset[0]),
		value: func() string {
			if kind == "SET" {
				return fmt.Sprint(g.Uint64() >> (64 - count))
			}
			return fmt.Sprint(g.IntN(count + 1))
		},
	}
}

func (g generator) json() columnType {
	return columnType{sql: "JSON", value: func() string { return "JSON_EXTRACT(JSON_ARRAY(" + g.jsonValue(3) + "), '$[0]')" }}
}

func (g generator) jsonValue(depth int) string {
	text := func() string { return quote(g.phrase("é🙂\\,&\n\x01\x7f\u2028/u", 8)) }
	if depth == 0 || g.IntN(3) == 0 {
		double := pick(g, "0.0", g.float().value())
		if g.version == testserver.MySQL57 { // where a whole one has no certain spelling
			double = "1.25e-7"
		}
		return pick(g, text(), "NULL", "TRUE", g.integer().value(), double, "-1.50",
			"DATE'2024-02-03'", "TIME'-01:02:03.4'", "TIME'00:00:00'", "TIMESTAMP'1950-02-03 04:05:06'")
	}
	function, members := pick(g, "JSON_ARRAY", "JSON_OBJECT"), make([]string, g.IntN(4))
	for i := range members {
		if members[i] = g.jsonValue(depth - 1); function == "JSON_OBJECT" {
			members[i] = text() + ", " + members[i]
		}
	}
	return function + "(" + strings.Join(members, ", ") + ")"
}

// special gives the types that only some servers have, and geometry.
func (g generator) special() columnType {
	types := []columnType{{sql: pick(g, "POINT", "GEOMETRY"), value: func() string { return fmt.Sprintf("POINT(%d, 0.5)", g.IntN(99)) }}}
	switch g.version {
	case testserver.MySQL96:
		types = append(types, columnType{sql: "VECTOR(2)", value: func() string { return fmt.Sprintf("TO_VECTOR('[%d, 0]')", g.IntN(99)) }})
	case testserver.MariaDB:
		uuid := func() string {
			return fmt.Sprintf("'%08x-%04x-%x123-%s-%010x00'", g.Uint32(), g.IntN(1<<16), pick(g, 1, 4, 7), pick(g, "8abc", "b000"), g.Uint64()>>24)
		}
		inet6 := func() string {
			groups := each(slices.Repeat([]int{1 << 16}, 8), func(n int) string { return pick(g, "0", fmt.Sprintf("%x", g.IntN(n))) })
			return quote(pick(g, strings.Join(groups, ":"), strings.Join(groups, ":"), "::ffff:1.2.3.0", "::1.2.3.4", "::1", "::"))
		}
		types = append(types, columnType{sql: "UUID", value: uuid}, columnType{sql: "INET6", value: inet6},
			columnType{sql: "INET4", value: func() string { return g.binary(4) }})
	default:
	}
	return pick(g, types...)
}
