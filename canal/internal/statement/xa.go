package statement

import (
	"bytes"
	"encoding/hex"
	"strings"
)

func (p *parser) xa() Kind {
	var kind Kind
	switch {
	case p.accept("START", "BEGIN"):
		kind = XAStart
	case p.accept("END"):
		kind = XAEnd
	case p.accept("COMMIT"):
		kind = XACommit
	case p.accept("ROLLBACK"):
		kind = XARollback
	default:
		return Unknown
	}
	gtrid, bqual, formatID := p.xidPart(), "", "1"
	if p.accept(",") {
		bqual = p.xidPart()
	}
	if p.accept(",") {
		formatID = string(p.current.text)
	}
	p.xid = gtrid + "," + bqual + "," + formatID
	return kind
}

// xidPart reads a string and returns it in hex. Servers log it as X'...'.
func (p *parser) xidPart() string {
	isHex := p.accept("X")
	part := p.current
	p.advance()
	if !bytes.HasPrefix(part.text, []byte("'")) || bytes.Contains(part.text, []byte(`\`)) {
		p.confused = true
	}
	if isHex {
		return strings.ToLower(string(p.unquote(part)))
	}
	return hex.EncodeToString(p.unquote(part))
}
