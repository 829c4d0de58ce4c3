package suggest

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"

	"unstale/internal/english"
)

// Server is how the file names a server. Neither field holds a password.
type Server struct {
	URL       string
	Password  string   // a reference to a variable, or empty
	Variables []string // those that stand for the passwords
}

var (
	passwordOption = regexp.MustCompile(`([?&]password=)[^&]*`)
	passwordOfUser = regexp.MustCompile(`(?s)^(.*?://[^:/]*):.*@`)
)

// HasPassword reports whether a Redis URL holds the password of the data nodes.
func HasPassword(url string) bool {
	return passwordOption.MatchString(url) || passwordOfUser.MatchString(url) && !hasSentinels(url)
}

func hasSentinels(url string) bool { return strings.Contains(url, "master_name=") }

// NewServer puts a variable in place of the password, which is in the URL or beside it.
func NewServer(url string, hasPassword bool, variable string) Server {
	s := Server{URL: passwordOption.ReplaceAllString(url, "${1}$${"+variable+"}")}
	inOption := passwordOption.MatchString(url)
	switch inUser := passwordOfUser.MatchString(s.URL); {
	case inUser && hasSentinels(url):
		s.URL, s.Variables = passwordOfUser.ReplaceAllString(s.URL, "${1}:$${SENTINEL_PASSWORD}@"), []string{"SENTINEL_PASSWORD"}
	case inUser:
		s.URL, hasPassword = strings.Replace(passwordOfUser.ReplaceAllString(s.URL, "${1}@"), "://@", "://", 1), true
	}
	if hasPassword && !inOption {
		s.Password = "${" + variable + "}"
	}
	if hasPassword || inOption {
		s.Variables = append(s.Variables, variable)
	}
	return s
}

// Rules groups the proposals that make one rule: those in force by table, and the doubtful ones by their reasons too.
func (d *Draft) Rules() (sure, doubtful [][]Proposal) {
	at := map[[3]string]int{}
	for _, p := range d.Proposals {
		rules, id := &sure, [3]string{p.Table[0]}
		if p.Doubt != "" {
			rules, id = &doubtful, [3]string{p.Table[0], p.Evidence, p.Doubt}
		}
		if _, begun := at[id]; !begun {
			at[id], *rules = len(*rules), append(*rules, nil)
		}
		(*rules)[at[id]] = append((*rules)[at[id]], p)
	}
	return sure, doubtful
}

// page is TOML in the making.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// comment keeps a name from the database from ending the comment.
func (p *page) comment(format string, args ...any) {
	p.line("# %s", strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, fmt.Sprintf(format, args...)))
}

func quote(text string) string {
	quoted, _ := toml.Marshal(text) // a string always encodes
	return string(quoted)
}

// File is the text of the configuration.
func (d *Draft) File(mysql, redis Server) string {
	var p page
	p.comment("A first draft by `unstale init`, from %s and %s.", english.Count(d.Keys, "sampled key"), english.Count(d.Tables, "table"))
	p.comment("Name only keys that the application reloads after a miss. A session, a lock or a counter")
	p.comment("that lives in Redis alone is lost when it is deleted. Read each rule, then run `unstale check`.")
	p.server("mysql", mysql)
	p.server("redis", redis)

	sure, doubtful := d.Rules()
	for _, rule := range sure {
		p.rule(rule)
	}
	for _, rule := range doubtful {
		p.commentedRule(rule)
	}
	if len(d.Unexplained) > 0 {
		p.line("\n# No table was found for these:")
	}
	for _, shape := range d.Unexplained {
		p.comment("  %s", shape)
	}
	if d.Unlisted > 0 {
		p.line("\n# Not shown, since their shape is rare or they may be secret: %s.", english.Count(d.Unlisted, "key"))
	}
	if len(d.Proposals) == 0 {
		p.line("\n# A rule looks like this:\n# [[rule]]\n# table = \"shop.products\"\n# keys = [\"product:<id>\"]")
	}
	return p.String()
}

func (p *page) server(section string, s Server) {
	p.line("\n[%s]\nurl = %s", section, quote(s.URL))
	if s.Password != "" {
		p.line("password = %s # from the environment; or use password_file", quote(s.Password))
	}
}

func (p *page) rule(proposals []Proposal) {
	p.line("\n[[rule]]\ntable = %s\nkeys = [", quote(proposals[0].Table[0]))
	for _, proposal := range proposals {
		p.WriteString("  " + quote(proposal.Keys[0]) + ", ")
		p.comment("%s", proposal.Evidence)
	}
	p.line("]")
}

func (p *page) commentedRule(proposals []Proposal) {
	p.line("")
	p.comment("%s.", proposals[0].Evidence)
	p.comment("Left out: %s.", proposals[0].Doubt)
	p.line("# [[rule]]\n# table = %s", quote(proposals[0].Table[0]))
	var keys, patterns []string
	for _, proposal := range proposals {
		keys, patterns = append(keys, proposal.Keys...), append(patterns, proposal.Patterns...)
	}
	p.commentedList("keys", keys)
	p.commentedList("patterns", patterns)
}

func (p *page) commentedList(field string, templates []string) {
	for i := range templates {
		templates[i] = quote(templates[i])
	}
	if len(templates) > 0 {
		p.line("# %s = [%s]", field, strings.Join(templates, ", "))
	}
}
