//go:build apps

package examples

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	maintenance  = "/usr/share/mediawiki/maintenance/"
	wikiPassword = "only-for-these-tests"
)

func TestMediaWiki(t *testing.T) {
	t.Parallel()
	wiki := installWiki(t)

	wiki.check(t, []edit{
		{
			name:  "change a user's address",
			sql:   "UPDATE user SET user_email = 'editor@example.org' WHERE user_name = 'Editor'",
			shows: facts{"Editor email": "editor@example.org"}, deletes: 1,
		},
		{
			name: "count an edit",
			sql:  "UPDATE user SET user_editcount = 7",
		},
		{
			name:  "add to a group",
			sql:   "INSERT INTO user_groups (ug_user, ug_group) SELECT user_id, 'sysop' FROM user WHERE user_name = 'MediaWiki default'",
			shows: facts{"sysop count": "2"}, deletes: 1,
		},
		{
			name:  "mark a template as a redirect",
			sql:   "UPDATE page SET page_is_redirect = 1 WHERE page_title = 'Café'",
			shows: facts{"Template:Café redirect": "yes"}, deletes: 1,
		},
		{
			name: "protect a page",
			sql: `INSERT INTO page_restrictions (pr_page, pr_type, pr_level, pr_cascade, pr_expiry)
				SELECT page_id, 'edit', 'sysop', 0, 'infinity' FROM page WHERE page_title = 'Café'`,
			shows: facts{"Template:Café protection": "sysop"}, deletes: 1,
		},
		{
			name:  "mark a revision as minor",
			sql:   "UPDATE revision JOIN page ON page_latest = rev_id SET rev_minor_edit = 1 WHERE page_title = 'Café'",
			shows: facts{"Template:Café minor": "yes"}, deletes: 1,
		},
		{
			name:  "rewrite wikitext",
			sql:   "UPDATE text SET old_text = 'Shut' WHERE old_text = 'Open'",
			shows: facts{"Template:Café text": "Shut"}, deletes: 1,
		},
		{
			name:  "add an interwiki prefix that is cached as missing",
			sql:   "INSERT INTO interwiki (iw_prefix, iw_url, iw_api, iw_wikiid, iw_local) VALUES ('docs', 'https://example.org/$1', '', '', 0)",
			shows: facts{"docs link": "https://example.org/$1"}, deletes: 1,
		},
		{
			name:  "truncate the interwiki prefixes",
			sql:   "TRUNCATE interwiki",
			shows: facts{"docs link": "", "wikipedia link": ""}, deletes: 2,
		},
	})

	t.Run("options and groups need no rule", func(t *testing.T) {
		before := wiki.refill(t)
		wiki.exec(t, `
			INSERT INTO user_properties SELECT user_id, 'language', 'fr' FROM user WHERE user_name = 'Editor';
			INSERT INTO user_groups (ug_user, ug_group) SELECT user_id, 'bot' FROM user WHERE user_name = 'Editor'`)
		require.Equal(t, before.with(t, facts{"Editor language": "fr", "Editor groups": "bot"}), wiki.facts(t))
	})
}

// installWiki makes a wiki that has a second user and a template.
func installWiki(t *testing.T) *app {
	t.Helper()
	requirePackages(t, "mediawiki", "php-cli", "php-mysql", "php-redis")
	wiki := newApp(t, "mediawiki", "my_wiki", "php", "report.php")

	// The installer refuses to run where it finds settings, and writes its own.
	scratch := t.TempDir()
	wiki.run(t, "", "env", "MW_CONFIG_FILE="+filepath.Join(scratch, "LocalSettings.php"),
		"php", maintenance+"install.php", "--confpath", scratch,
		"--dbserver", wiki.mysql.Addr(), "--dbname", wiki.database, "--dbuser", "root",
		"--pass", wikiPassword, "Wiki", "Admin")

	settings, err := filepath.Abs(filepath.Join(wiki.dir, "LocalSettings.php"))
	require.NoError(t, err)
	wiki.env = append(wiki.env, "MW_CONFIG_FILE="+settings)
	wiki.run(t, "", "php", maintenance+"createAndPromote.php", "Editor", wikiPassword)
	wiki.run(t, "Open", "php", maintenance+"edit.php", "--user", "Editor", "Template:Café")

	// MediaWiki caches a row that has just changed for only half a minute.
	wiki.exec(t, "UPDATE user SET user_touched = '20200101000000'; UPDATE page SET page_touched = '20200101000000'")
	return wiki
}
