package examples

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/change"
	"unstale/internal/config"
	"unstale/mapping"
)

type row map[string]string

// A sample is a row, and what its application's source calls the keys that hold it.
type sample struct {
	table   string
	row     row
	keys    []string
	tagSets []string
	globs   []string
}

// unrun has samples for each example that no test runs against its application.
var unrun = map[string][]sample{
	// WP_Object_Cache::fast_build_key in the plug-in, and WordPress's calls of wp_cache_set.
	"wordpress": {
		{
			table: "wordpress.wp_posts", row: row{"ID": "42", "post_type": "page"},
			keys: []string{"wp:posts:42", "wp:posts:last_changed", "wp:posts:all_page_ids", "wp:counts:posts-page"},
		},
		{
			table: "wordpress.wp_options", row: row{"option_name": "shop:currency"},
			keys: []string{"wp:options:shop-currency", "wp:options:alloptions", "wp:options:notoptions"},
		},
	},
	// genCacheKey in goctl.
	"go-zero": {{
		table: "mall.order_item", row: row{"id": "42", "order_id": "7", "product_id": "9"},
		keys: []string{"cache:mall:orderItem:id:42", "cache:mall:orderItem:orderId:productId:7:9"},
	}},
	// CacheKeyPrefix.simple and SimpleKey.toString.
	"spring-cache": {{
		table: "library.book", row: row{"id": "42", "isbn": "9780000000002", "author_id": "7", "genre": "poetry"},
		keys:  []string{"books::42", "booksByIsbn::9780000000002", "allBooks::SimpleKey []", "shelf::7-poetry"},
		globs: []string{`booksByAuthor::SimpleKey \[7,*\]`},
	}},
	// The prefixes in config/database.php and config/cache.php, and RedisTagSet::tagId.
	"laravel": {{
		table: "laravel.posts", row: row{"slug": "hello", "user_id": "7"},
		keys: []string{"laravel-database-laravel-cache-posts:hello"},
		tagSets: []string{
			"laravel-database-laravel-cache-tag:posts:entries",
			"laravel-database-laravel-cache-tag:author:7:entries",
		},
	}},
}

func TestEveryExampleLoads(t *testing.T) {
	paths, err := filepath.Glob("*/rules.toml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Dir(path), func(t *testing.T) { load(t, path) })
	}
}

func TestUnrunExamplesSpellKeysAsTheirSourceDoes(t *testing.T) {
	for dir, samples := range unrun {
		t.Run(dir, func(t *testing.T) {
			path := filepath.Join(dir, "rules.toml")
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Contains(t, string(text), "not run against the application")

			rules := load(t, path)
			for _, want := range samples {
				got := insert(t, rules, want.table, want.row)
				require.ElementsMatch(t, want.keys, got.names[change.Delete])
				require.ElementsMatch(t, want.tagSets, got.names[change.DeleteMembers])
				require.ElementsMatch(t, want.globs, got.globs)
				require.Empty(t, got.lookups)
			}
		})
	}
}

func load(t *testing.T, path string) *mapping.Rules {
	t.Helper()
	t.Setenv("MYSQL_PASSWORD", "unused")
	settings, err := config.Load(path)
	require.NoError(t, err)
	rules, err := settings.CompileRules(false)
	require.NoError(t, err)
	return rules
}

// insert maps a new row of a table that has only the row's columns.
func insert(t *testing.T, rules *mapping.Rules, table string, values row) *recorder {
	t.Helper()
	var columns []change.Column
	var inserted change.Row
	for name, text := range values {
		columns = append(columns, change.Column{Name: name})
		inserted.After = append(inserted.After, change.Value{Text: []byte(text), State: change.Known})
	}
	database, name, _ := strings.Cut(table, ".")
	binding := rules.Bind(change.Table{Database: database, Name: name}, columns, nil)
	require.NotNil(t, binding, "no rule watches %s", table)
	require.NoError(t, binding.Err())

	out := &recorder{routes: rules.Routes(), names: map[change.Action][]string{}}
	binding.Map(&inserted, out)
	return out
}

type recorder struct {
	routes  []change.Route
	names   map[change.Action][]string
	globs   []string
	lookups []change.Lookup
}

func (r *recorder) Key(key change.Key) {
	action := r.routes[key.Route].Action
	r.names[action] = append(r.names[action], string(key.Name))
}

func (r *recorder) Sweep(sweep change.Sweep)    { r.globs = append(r.globs, sweep.Key.Glob) }
func (r *recorder) Lookup(lookup change.Lookup) { r.lookups = append(r.lookups, lookup) }
