package rows

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// wholeNumber finds a number such as 1.0, or a string that looks like one. MySQL 5.7
// prints it as 1 if it is a double, and as 1.0 if it is a decimal.
var wholeNumber = regexp.MustCompile(`\d\.0(?:[,\]}]|$)`)

func jsonSpeller(mayBeMySQL5 bool) speller {
	event, err := jsonTextEvent()
	if err != nil {
		return func(dst, _ []byte) ([]byte, error) { return dst, err }
	}
	decode := decoderOn(event, &field{typ: mysql.MYSQL_TYPE_JSON, meta: 4, prefix: 4})
	return func(dst, raw []byte) ([]byte, error) {
		if len(raw) == 0 { // what a lax sql_mode stores for NULL in a NOT NULL column
			return append(dst, "null"...), nil
		}
		compact, err := decode(raw)
		if strings.Contains(compact, `"base64:type`) { // the server breaks these into lines, go-mysql does not
			return dst, errUncertain
		}
		if mayBeMySQL5 && wholeNumber.MatchString(compact) {
			return dst, errUncertain
		}
		return appendAsServerJSON(dst, compact), err
	}
}

// appendAsServerJSON puts a space after each comma and colon, and undoes the
// escapes that Go's encoders add for the sake of HTML.
func appendAsServerJSON(dst []byte, compact string) []byte {
	const escapeSize = len(`\u0000`)
	inString := false
	for i := 0; i < len(compact); i++ {
		c := compact[i]
		if rest := compact[i:]; c == '\\' && len(rest) >= escapeSize && rest[1] == 'u' {
			if r, err := strconv.ParseUint(rest[2:escapeSize], 16, 16); err == nil && r >= ' ' {
				dst = utf8.AppendRune(dst, rune(r))
				i += escapeSize - 1
				continue
			}
		}
		dst = append(dst, c)
		switch {
		case c == '\\' && i+1 < len(compact):
			i++
			dst = append(dst, compact[i])
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == ':'):
			dst = append(dst, ' ')
		}
	}
	return dst
}
