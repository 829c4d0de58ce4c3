package canal

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"unstale/internal/change"
)

// Grants are the privileges of the source's account, with those of its active roles.
type Grants []grant

type grant struct {
	privileges []string
	database   *regexp.Regexp
	table      string // * for all
}

const quotedName = "(\\*|`(?:[^`]|``)*`|\"(?:[^\"]|\"\")*\")"

var (
	grantLine = regexp.MustCompile(`^GRANT (.+?) ON ` + quotedName + `\.` + quotedName + ` TO `)
	// In a grant on a whole database, its name is a LIKE pattern. This works on the name quoted for a regexp.
	likeToRegexp = strings.NewReplacer(`\\_`, "_", `\\%`, "%", "_", ".", "%", ".*")
)

// Grants reads the account's privileges.
func (s *Source) Grants(ctx context.Context) (Grants, error) {
	lines, err := catalog{source: s}.query(ctx, "SHOW GRANTS")
	var grants Grants
	for _, line := range lines {
		if parts := grantLine.FindStringSubmatch(line[0]); parts != nil {
			database := ".*"
			if parts[2] != "*" {
				database = likeToRegexp.Replace(regexp.QuoteMeta(unquote(parts[2])))
			}
			if pattern, err := regexp.Compile("^" + database + "$"); err == nil {
				grants = append(grants, grant{strings.Split(parts[1], ", "), pattern, unquote(parts[3])})
			}
		}
	}
	return grants, s.explain(err)
}

func unquote(name string) string {
	if name == "*" {
		return name
	}
	quote := name[:1]
	return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
}

// Allow reports whether the account holds a privilege on a table.
func (g Grants) Allow(privilege string, t change.Table) bool {
	return slices.ContainsFunc(g, func(one grant) bool {
		return (slices.Contains(one.privileges, privilege) || slices.Contains(one.privileges, "ALL PRIVILEGES")) &&
			one.database.MatchString(t.Database) && (one.table == "*" || one.table == t.Name)
	})
}
