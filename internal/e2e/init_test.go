package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
	"unstale/mapping"
)

// initialize runs init in place of the shop's own configuration. It returns the file, and the keys of each table.
func (s *shop) initialize() (file string, keys map[string][]string) {
	s.t.Helper()
	require.NoError(s.t, os.Remove(s.program.ConfigPath()))
	s.prints(0, "init --mysql "+s.mysql.URL()+" --redis "+s.redis.URL(), "reads MYSQL_PASSWORD")
	text, err := os.ReadFile(s.program.ConfigPath())
	require.NoError(s.t, err)
	s.t.Log(string(text))
	require.NotContains(s.t, string(text), testserver.Password)
	s.program.Env = []string{"MYSQL_PASSWORD=" + testserver.Password}

	var written struct{ Rule []mapping.Rule }
	require.NoError(s.t, toml.Unmarshal(text, &written))
	keys = map[string][]string{}
	for _, rule := range written.Rule {
		keys[rule.Table[0]] = slices.Sorted(slices.Values(rule.Keys))
	}
	return string(text), keys
}

func TestInitOnTheDemoShop(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: borrowMySQL(t, version)})
		demo, err := os.ReadFile("../../examples/shop/shop.sql")
		require.NoError(t, err)
		s.exec("DROP DATABASE shop;" + string(demo))
		s.cache("category:1:list", "category:2:list", "promotions:active")
		for id := 101; id <= 106; id++ {
			s.cache(productKey(id), fmt.Sprint("product:", id))
		}
		file, keys := s.initialize()
		require.Equal(t, map[string][]string{"shop.products": {"product:<id>", "product:<id>:detail"}}, keys)
		for _, offer := range []string{"category:<category_id>:list", "product:<product_id>:detail", "promotions:active"} {
			require.Regexp(t, `\n# keys = .*"`+offer+`"`, file)
		}

		s.prints(0, "check", "no problems and no warnings")
		s.prints(0, "explain shop.products 101", "product:101:detail cached")
		s.start()
		s.exec("UPDATE products SET price = 1 WHERE id = 101")
		s.requireGone(productKey(101), "product:101")
		s.requireKept(productKey(102))

		s.prints(2, "init --mysql "+s.mysql.URL()+" --redis "+s.redis.URL(), "never overwrites")
	})
}

func TestInitTellsShapesApart(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: borrowMySQL(t, version)})
		s.exec(`CREATE TABLE auth_users (id INT PRIMARY KEY, email VARCHAR(40) UNIQUE, public BINARY(16) UNIQUE);
			CREATE TABLE categories (id INT PRIMARY KEY, slug VARCHAR(40) UNIQUE);
			CREATE TABLE order_items (order_id INT, line INT, buyer INT, PRIMARY KEY (order_id, line), FOREIGN KEY (buyer) REFERENCES auth_users (id))`)
		var secrets []string
		for i, slug := range []string{"tea", "pots-2", "red-mugs", "x9z8y7", "knives"} {
			id := i + 1
			s.exec(fmt.Sprintf(`INSERT INTO auth_users VALUES (%d, 'u%[1]d@example.com', UNHEX('%032[1]x'));
				INSERT INTO categories VALUES (%[1]d, '%s'); INSERT INTO order_items VALUES (%[1]d + 50, %[1]d, %[1]d)`, id, slug))
			secrets = append(secrets, rand.Text())
			s.cache(fmt.Sprint(":1:user:", id), fmt.Sprintf("login:u%d@example.com", id), fmt.Sprintf("user_00000000-0000-0000-0000-%012x", id),
				fmt.Sprintf("v2:{category:%d}:tree", id), "category:slug:"+slug, fmt.Sprintf("orderItem::%d-%d", id+50, id),
				fmt.Sprint("thing:", id), fmt.Sprintf("user:%d:cart", id), "session:"+secrets[i], secrets[i])
		}
		s.cache("user:token:hunter", "categories:hunter", "categories:1:hunter")
		file, keys := s.initialize()
		require.Equal(t, map[string][]string{
			"shop.auth_users":  {":1:user:<id>", "login:<email>", "user_<uuid(public)>"},
			"shop.categories":  {"category:slug:<slug>", "v2:{category:<id>}:tree"},
			"shop.order_items": {"orderItem::<order_id>-<line>"},
		}, keys)
		for _, text := range []string{`# keys = [":1:user:<buyer>"]`, `# keys = ["thing:<id>"]`, `# keys = ["user:<id>:cart"]`, "session:<text> (5 keys)"} {
			require.Contains(t, file, text)
		}
		for _, secret := range append(secrets, "hunter", "example.com") {
			require.NotContains(t, file, secret)
		}
		s.prints(0, "check", "no problems and no warnings")
	})
}

func TestCommandsOnACluster(t *testing.T) {
	t.Parallel()
	s, cluster := newShop(t, shopOptions{}), testserver.NewCluster(t, testserver.ClusterOptions{})
	s.exec("CREATE TABLE products (id INT PRIMARY KEY)")
	for id := range 30 {
		s.exec(fmt.Sprintf("INSERT INTO products VALUES (%d)", id))
		require.NoError(t, cluster.Client.Set(t.Context(), productKey(id), "cached", 0).Err())
	}
	for _, node := range cluster.Nodes() {
		require.NoError(t, node.Client.ACLSetUser(t.Context(), "app", "on", ">pw", "+info", "~unstale:*").Err())
	}
	require.NoError(t, os.Remove(s.program.ConfigPath()))
	s.program.Env = []string{"MYSQL_URL=mysql://unstale@" + s.mysql.Addr(), "MYSQL_PASSWORD=" + testserver.Password, "REDIS_URL=" + cluster.URL()}
	s.prints(0, "init", "30 of 30 sampled keys")
	s.prints(0, "check", "it is a cluster", "no problems and no warnings")

	limited := "redis://app:pw@" + cluster.Nodes()[0].Addr()
	require.NoError(t, s.program.WriteConfig(testserver.Connections(s.mysql.URL(), limited)+"[[rule]]\ntable = 'shop.products'\nkeys = ['product:<id>:detail']"))
	for _, fix := range printedFixes(s.prints(1, "check", "on every node: ACL SETUSER app", "+cluster|slots"), "ACL") {
		for _, node := range cluster.Nodes() {
			require.NoError(t, node.Client.ACLSetUser(t.Context(), "app", strings.Fields(fix)[3:]...).Err())
		}
	}
	s.prints(0, "check", "no problems and no warnings")
	s.prints(1, "explain shop.products 7", "ACL SETUSER app +pttl")
	s.start()
	s.prints(0, "status")
	s.stop()
	s.prints(1, "status", "nothing has changed since")
}
