package main

import (
	"fmt"
	"strings"

	"unstale/internal/testserver"
)

// A workload is a backlog of changes, and the rule that turns them into keys.
//
// Every key of every row in the watched table is cached, so the backlog must
// change each of those rows. Its last statement must change a watched row that
// no earlier one does: only then does "last key gone" mean "backlog read".
type workload struct {
	name    string
	target  float64 // how many times faster than the baseline unstale should be
	changes int     // rows that the backlog changes at scale 1

	load    func(changes int) script // makes and fills the tables
	backlog func(changes int) script

	table    string   // the watched one
	keys     []string // templates of one column each
	settings string   // further TOML tables, such as [notify]
	mysql    testserver.MySQLOptions
	route    route

	// A workload that the baseline cannot express has rules of its own, in place of table and keys.
	rules     string
	cached    string // SQL whose rows are the keys
	tagged    string // SQL whose rows are a tag set and a member
	bystander string
}

// hasBaseline reports whether the baseline can do the same job.
func (w workload) hasBaseline() bool {
	return w.rules == "" && w.settings == "" && (w.route == direct || w.route == delayed)
}

var (
	productKeys = []string{"product:<id>", "product:<id>:detail"}
	withGTIDs   = testserver.MySQLOptions{Version: testserver.MySQL84, GTID: true}
)

const hotRows = 100

// standard are the workloads that have targets.
var standard = []workload{
	{
		name: "bulk", target: 7, changes: 500_000,
		table: "shop.products", keys: productKeys, mysql: withGTIDs,
		load:    products,
		backlog: bulkUpdates,
	},
	{
		name: "oltp", target: 7, changes: 150_000,
		table: "shop.products", keys: productKeys, mysql: withGTIDs,
		load:    products,
		backlog: singleUpdates,
	},
	{
		name: "hot", target: 8, changes: 150_000,
		table: "shop.products", keys: productKeys, mysql: withGTIDs,
		load: func(int) script { return productTable("products", hotRows+1) },
		backlog: func(n int) script {
			return oneByOne(n, func(i int) string {
				id := 1 + i%hotRows
				if i == n {
					id = hotRows + 1
				}
				return update("products", id, id)
			})
		},
	},
	{
		name: "noise", target: 2.2, changes: 500_000,
		table: "shop.products", keys: productKeys, mysql: withGTIDs,
		load: func(n int) script {
			return join(productTable("products", n/10), productTable("archive", 9*(n/10)))
		},
		backlog: func(n int) script {
			return inThousands(n/10, func(first, last int) string {
				var statements []string
				for part := range 9 {
					statements = append(statements, update("archive", part*(n/10)+first, part*(n/10)+last))
				}
				return strings.Join(append(statements, update("products", first, last)), ";")
			})
		},
	},
}

func products(n int) script { return productTable("products", n) }

func bulkUpdates(n int) script {
	return inThousands(n, func(first, last int) string { return update("products", first, last) })
}

func singleUpdates(n int) script {
	return oneByOne(n, func(id int) string { return update("products", id, id) })
}

func productTable(name string, rows int) script {
	create := `CREATE TABLE ` + name + ` (
		id BIGINT UNSIGNED PRIMARY KEY, sku VARCHAR(32), name VARCHAR(120), category_id INT, stock INT,
		price DECIMAL(10,2), status ENUM('draft','active','retired'), attributes JSON, description TEXT,
		created_at DATETIME, updated_at TIMESTAMP(3) NULL)`
	return join(statement(create), inThousands(rows, func(first, last int) string {
		var values []string
		for id := first; id <= last; id++ {
			values = append(values, fmt.Sprintf(`(%[1]d, 'SKU-%08[1]d', 'Product number %[1]d', %[2]d, 100, 19.99, 'active',
				'{"colour": "red", "size": %[2]d}', REPEAT('text', 60), '2026-01-02 03:04:05', NOW(3))`, id, id%50))
		}
		return "INSERT INTO " + name + " VALUES " + strings.Join(values, ",")
	}))
}

func update(table string, firstID, lastID int) string {
	return fmt.Sprintf("UPDATE %s SET stock = stock + 1, updated_at = NOW(3) WHERE id BETWEEN %d AND %d", table, firstID, lastID)
}
