package main

import (
	"fmt"
	"strings"

	"unstale/internal/testserver"
)

// wide are workloads that vary one thing each, to find what the standard ones hide.
var wide = []workload{
	vary("text-key", func(w *workload) { w.keys = []string{"sku:<sku>", "name:<name>"} }),
	vary("uuid-key", func(w *workload) {
		w.load = func(n int) script {
			return join(products(n), statement("ALTER TABLE products ADD uid BINARY(16); UPDATE products SET uid = UNHEX(MD5(id))"))
		}
		w.rules, w.bystander = rule("products", "keys = ['product:<uuid(uid)>']"), "product:00000000-0000-0000-0000-000000000000"
		w.cached = "SELECT CONCAT('product:', BIN_TO_UUID(uid)) FROM shop.products"
	}),
	vary("digest-key", func(w *workload) {
		w.rules, w.bystander = rule("products", `keys = ['product:<sha256("sku:", sku)>']`), "product:"+strings.Repeat("0", 64)
		w.cached = "SELECT CONCAT('product:', SHA2(CONCAT('sku:', sku), 256)) FROM shop.products"
	}),
	vary("time-key", func(w *workload) {
		w.rules = rule("products", `keys = ['product:<id>:<price>:<created_at>:<json(attributes, "$.size")>']`)
		w.cached = "SELECT CONCAT_WS(':', 'product', id, price, created_at, attributes->>'$.size') FROM shop.products"
	}),
	vary("200-columns", func(w *workload) {
		w.changes = 100_000
		w.load = func(n int) script {
			columns := repeat(94, ", ", func(i int) string {
				return fmt.Sprintf("ADD n%d INT DEFAULT %[1]d FIRST, ADD t%[1]d VARCHAR(20) DEFAULT 'text' FIRST", i)
			})
			return join(products(n), statement("ALTER TABLE products "+columns+", ALGORITHM=COPY"))
		}
	}),
	vary("1mb-blobs", func(w *workload) {
		w.changes, w.backlog = 300, singleUpdates
		w.load = func(n int) script {
			return join(products(n), statement("ALTER TABLE products ADD image LONGBLOB FIRST; UPDATE products SET image = REPEAT('x', 1000000)"))
		}
	}),
	manyTables,
	vary("50-servers", func(w *workload) {
		w.changes = 100_000
		w.backlog = func(n int) script {
			return oneByOne(n, func(i int) string {
				return fmt.Sprintf("SET gtid_next = '%08d-0000-0000-0000-000000000000:%d'; %s", 1+i%50, 1+i/50, update("products", i, i))
			})
		}
	}),
	vary("compressed", func(w *workload) { w.mysql.Flags = compression }),
	vary("compressed-oltp", func(w *workload) { w.changes, w.backlog, w.mysql.Flags = 100_000, singleUpdates, compression }),
	vary("mariadb", func(w *workload) { w.changes, w.backlog, w.mysql.Version = 100_000, singleUpdates, testserver.MariaDB }),
	vary("tls", func(w *workload) { w.route = encrypted }),
	vary("cluster", func(w *workload) { w.route = clustered }),
	vary("1ms-link", func(w *workload) { w.route = delayed }),
	vary("notify", func(w *workload) { w.settings = "[notify]\nstream = '" + lasting + "stream'\nchannel = 'invalidate'" }),
	vary("lookups", func(w *workload) {
		w.changes = 20_000
		w.rules = rule("products", "lookup = 'SELECT sku AS code FROM shop.products WHERE id = <id>'\nkeys = ['product:<code>']")
		w.cached = "SELECT CONCAT('product:', sku) FROM shop.products"
	}),
	vary("tag-sets", func(w *workload) {
		w.changes = 100_000
		w.rules = rule("products", "tag_sets = [{ key = '"+lasting+"<id>', member_prefix = 'product:' }]")
		w.cached = "SELECT CONCAT('product:', id) FROM shop.products"
		w.tagged = "SELECT CONCAT('" + lasting + "', id), id FROM shop.products"
	}),
	vary("patterns", func(w *workload) {
		w.changes = 4000
		w.rules, w.bystander = rule("products", "patterns = ['product:<id>:*']"), "product:0:detail"
		w.cached = "SELECT CONCAT('product:', id, ':detail') FROM shop.products"
	}),
	vary("sweep", func(w *workload) {
		w.rules, w.bystander = rule("products", "keys = ['product:<id>', 'product:<id>:detail']"), "product:top"
		w.backlog = func(int) script { return statement("TRUNCATE products") }
	}),
}

// huge are single transactions that no memory should have to hold.
var huge = []workload{
	vary("one-transaction", oneTransaction),
	vary("one-compressed", func(w *workload) { oneTransaction(w); w.mysql.Flags = compression }),
}

var compression = []string{"--binlog-transaction-compression=ON"}

// vary starts from the bulk workload, at a smaller size.
func vary(name string, change func(*workload)) workload {
	w := workload{name: name, changes: 200_000, table: "shop.products", keys: productKeys, mysql: withGTIDs, load: products, backlog: bulkUpdates}
	change(&w)
	return w
}

func oneTransaction(w *workload) {
	w.changes = 5_000_000
	w.rules = rule("products", "keys = ['product:<id>', 'product:<id>:detail']") // the baseline would inflate it whole
	w.load = func(n int) script {
		return statement(fmt.Sprintf(`CREATE TABLE products (id BIGINT UNSIGNED PRIMARY KEY, sku CHAR(32), stock INT, updated_at TIMESTAMP(3) NULL);
			SET cte_max_recursion_depth = %d;
			INSERT INTO products WITH RECURSIVE s AS (SELECT 1 n UNION ALL SELECT n + 1 FROM s WHERE n < %[1]d) SELECT n, MD5(n), 0, NULL FROM s`, n))
	}
	w.backlog = func(n int) script { return statement(update("products", 1, n)) }
}

// manyTables spreads one-row transactions over 2,000 tables, four to each of 500 rules.
var manyTables = vary("2000-tables", func(w *workload) {
	const tables, perRule = 2000, 4
	w.changes, w.bystander = 100_000, "r0:0:0"
	w.rules = repeat(tables/perRule, "\n", func(r int) string {
		return rule(fmt.Sprintf("r%d_<shard:int>", r), fmt.Sprintf("keys = ['r%d:<shard>:<id>']", r))
	})
	name := func(i int) string { return fmt.Sprintf("r%d_%d", i%tables/perRule, i%perRule) }
	w.load = func(n int) script {
		rows := func(i int) string { return fmt.Sprintf("SELECT * FROM products WHERE id %% %d = %d", tables, i%tables) }
		return join(products(n), statement(fmt.Sprintf("ALTER TABLE products ADD KEY ((id %% %d))", tables)),
			oneByOne(tables, func(i int) string { return fmt.Sprintf("CREATE TABLE %s (PRIMARY KEY (id)) %s", name(i), rows(i)) }))
	}
	w.cached = fmt.Sprintf("SELECT CONCAT('r', id %% %d DIV %d, ':', id %% %[2]d, ':', id) FROM shop.products", tables, perRule)
	w.backlog = func(n int) script { return oneByOne(n, func(id int) string { return update(name(id), id, id) }) }
})

func rule(table, rest string) string {
	return fmt.Sprintf("[[rule]]\ntable = 'shop.%s'\n%s", table, rest)
}

func repeat(n int, separator string, part func(int) string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = part(i)
	}
	return strings.Join(parts, separator)
}
