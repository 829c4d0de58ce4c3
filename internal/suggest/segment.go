package suggest

import (
	"regexp"
	"slices"
	"strings"
)

// kind is the sort of a key's variable part. In a form it stands as its own byte, which no plain word holds.
type kind byte

const (
	integer kind = iota + 1
	uuid
	digest
	text
)

func (k kind) String() string {
	return [...]string{integer: "int", uuid: "uuid", digest: "digest", text: "text"}[k]
}

func (k kind) form() string { return string([]byte{byte(k)}) }

func isKind(r rune) bool { return r >= rune(integer) && r <= rune(text) }

// segment is what stands between two separators of a key.
type segment struct {
	before string // the separators
	raw    string
	form   string // raw, with a kind for each of values
	values []string
}

var (
	segmentOfKey = regexp.MustCompile(`([:/|{}#\[\](),=&? ]*)([^:/|{}#\[\](),=&? ]*)`)
	variablePart = regexp.MustCompile(`(?i)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|([0-9a-f]{64}|[0-9a-f]{40}|[0-9a-f]{32})(?:\b|_)|([0-9]+)(?:\b|_)`)
	// plainWord is what a programmer would type: not a token, an address or a hash.
	plainWord = regexp.MustCompile(`^(?:[A-Z]{0,4}[a-z]{0,16}|[A-Z]{1,12}|[a-z][0-9]{1,2}[a-z])(?:[A-Z][a-z]{2,14}|Id|ID|By){0,4}[\x01-\x03]?$`)
	// secretWord announces that the rest of a key may be a secret, however plain it looks.
	secretWord = regexp.MustCompile(`(?i)token|sess|secret|passw|auth(?:$|[^o])|otp|api_?key|jwt|csrf|reset|nonce|captcha|verif|invite|bearer|cookie`)
)

func split(key string) (segments []segment) {
	secret := false
	for _, parts := range segmentOfKey.FindAllStringSubmatch(key, -1) {
		s := newSegment(parts[1], parts[2])
		if secret && s.raw != "" && !s.isIdentifier() {
			s = s.asText()
		}
		secret = secret || secretWord.MatchString(s.raw)
		segments = append(segments, s)
	}
	return segments
}

func newSegment(before, raw string) segment {
	s, end := segment{before: before, raw: raw}, 0
	for _, at := range variablePart.FindAllStringSubmatchIndex(raw, -1) {
		for group, k := range []kind{uuid, digest, integer} {
			if from, to := at[2*group+2], at[2*group+3]; from >= 0 {
				s.form, s.values, end = s.form+raw[end:from]+k.form(), append(s.values, raw[from:to]), to
			}
		}
	}
	s.form += raw[end:]
	const longest = 48
	words := strings.FieldsFunc(s.form, func(r rune) bool { return strings.ContainsRune("_.-", r) })
	if len(s.form) > longest || strings.ContainsFunc(raw, isKind) || slices.ContainsFunc(words, func(w string) bool { return !plainWord.MatchString(w) }) {
		return s.asText()
	}
	// What follows a word such as "token" within the segment is no safer than the next segment.
	if at := secretTail.FindStringIndex(s.form); at != nil {
		head := s.form[:at[1]-1]
		if !strings.ContainsFunc(head, isKind) {
			return segment{before, raw, head + text.form(), []string{raw[len(head):]}}
		}
		return s.asText()
	}
	return s
}

var secretTail = regexp.MustCompile(`(?i)(?:token|sess|session|secret|password|apikey|nonce)[_.-][a-z]`)

func (s segment) asText() segment { return segment{s.before, s.raw, text.form(), []string{s.raw}} }

// isIdentifier holds for a segment that is one number, UUID or digest.
func (s segment) isIdentifier() bool {
	return len(s.form) == 1 && len(s.values) == 1 && s.form != text.form()
}
