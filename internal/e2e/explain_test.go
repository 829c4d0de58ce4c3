package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

func TestExplainBothWays(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: borrowMySQL(t, version), rules: `protect = ["slug:*"]` + shopRules + `
[[rule]]
table = "shop.stock"
lookup = "SELECT slug FROM shop.p WHERE id = <product>"
keys = ["page:<slug>", "stock:<product>:<place>"]
hash_fields = [{ key = "levels", field = "<place>" }]`})
		s.exec("CREATE TABLE stock (product INT, place VARCHAR(9), PRIMARY KEY (product, place)); INSERT INTO stock VALUES (1, 'north')")
		s.cache("slug:a", "page:a")
		s.tellRedis("SET product:1:detail x EX 3600", "HSET levels south 1")

		s.prints(0, "explain shop.p 1", "delete product:1:detail cached, expires in ", "delete cat:7:list not cached", "delete slug:a cached, no expiry; protected")
		s.prints(0, "explain shop.p slug=b", "product:2:detail")
		s.prints(0, "explain shop.stock 1 NORTH", "delete stock:1:north", "delete page:a cached", "delete field north of levels not cached")
		s.prints(0, "explain shop.p 009", "no row shop.p id=9", "delete product:9:detail", "delete cat:*:list")
		s.prints(2, "explain shop.stock 1", "product, place")
		s.prints(2, "explain shop.p one", "integer")
		s.prints(2, "explain shop.q 1", "no rule watches")

		s.prints(0, "explain stock:1:north", "template stock:<product>:<place>", "from shop.stock product=1 place=north")
		s.prints(0, "explain product:9:detail", "no row with id=9")
		s.prints(0, "explain cat:7:list", "any row with cat=7")
		s.prints(0, "explain slug:a:b", ":any")
		s.prints(1, "explain other:1", "no template matches")

		require.NoError(t, s.redis.Kill())
		s.prints(1, "explain shop.p 1", "product:1:detail unknown")
	})
}

func TestExplainSpellsKeysAsRunDoes(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: borrowMySQL(t, version)})
		s.exec(`CREATE TABLE v (id BINARY(3), at TIMESTAMP(3) NOT NULL DEFAULT '2001-01-01', b BIT(64), z INT(6) ZEROFILL, d DECIMAL(6,2) ZEROFILL,
			f FLOAT, g DOUBLE, y YEAR, l VARCHAR(9) CHARACTER SET latin1, e ENUM('x','y'), t TIME(2), PRIMARY KEY (id, at))`)
		require.NoError(t, s.program.WriteConfig("[mysql]\nurl = '"+s.mysql.URL()+"'\ntime_zone = 'Europe/Berlin'\n[redis]\nurl = '"+s.redis.URL()+`'
[[rule]]
table = "shop.v"
keys = ["k:<hex(id)>|<at>|<b>|<z>|<d>|<f>|<g>|<y>|<l>|<e>|<t>"]`))
		// Whatever the season now, one of the two has another offset.
		keys := []string{
			"k:ff0100|2024-07-01 12:00:00.250|18446744073709551615|42|0001.50|1.1|1e20|2024|é|y|-01:02:03.40",
			"k:ff0200|2024-01-01 11:00:00.000|0|0|0000.00|0|0|0000||x|00:00:00.00",
		}
		s.cache(keys...)
		s.start()
		s.exec(`SET time_zone = '+00:00'; INSERT INTO v VALUES (0xff01, '2024-07-01 10:00:00.25', ~0, 42, 1.5, 1.1, 1e20, 2024, 'é', 'y', '-1:2:3.4'),
			(0xff02, '2024-01-01 10:00:00', 0, 0, 0, 0, 0, 0, '', 'x', 0)`)
		s.requireGone(keys...)
		s.prints(0, "explain shop.v id=0xff0200", keys[1])
		result, err := s.program.Command(t.Context(), "explain", "shop.v", "0xff0100", "2024-07-01 12:00:00.250")
		require.NoError(t, err)
		require.Contains(t, result.Stdout, keys[0])
	})
}
