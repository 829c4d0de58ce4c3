package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

func TestSweepCommand(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: borrowMySQL(t, version), settings: "repeat_after = ['10ms']\n", rules: `protect = ["slug:home"]` + shopRules + `
[[rule]]
name = "pages"
table = "shop.q"
keys = ["page:<id>"]`})
		s.exec("CREATE TABLE q (id INT PRIMARY KEY)")
		own, foreign := []string{productKey(1), productKey(99), "slug:a"}, []string{"slug:home", "slug:a:b", "product:x:detail"}
		s.cache(own...)
		s.cache(foreign...)
		s.cache("page:1")

		s.prints(0, "sweep shop.p --dry-run", "3 keys would be invalidated")
		s.requireKept(own...)
		s.prints(0, "sweep shop.p", "3 keys invalidated", "by the repeat")
		require.NoError(t, s.gone(own...))
		s.requireKept("page:1")
		s.prints(0, "sweep pages")
		require.NoError(t, s.gone("page:1"))
		s.prints(0, "sweep --all")
		s.requireKept(foreign...)

		s.prints(2, "sweep", "--all")
		s.prints(2, "sweep shop.nothing", "shop.p, pages")
	})
}
