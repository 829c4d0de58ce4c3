package main

import (
	"iter"
	"slices"
	"strings"
)

// A script yields SQL for the database shop, one round trip at a time.
type script = iter.Seq[string]

func statement(sql string) script { return slices.Values([]string{sql}) }

func join(scripts ...script) script {
	return func(yield func(string) bool) {
		for _, s := range scripts {
			for sql := range s {
				if !yield(sql) {
					return
				}
			}
		}
	}
}

// inThousands covers 1 to n in ranges of at most 1,000.
func inThousands(n int, sql func(first, last int) string) script {
	return func(yield func(string) bool) {
		for first := 1; first <= n; first += 1000 {
			if !yield(sql(first, min(first+999, n))) {
				return
			}
		}
	}
}

// oneByOne makes a transaction for each number from 1 to n.
func oneByOne(n int, sql func(i int) string) script {
	return inThousands(n, func(first, last int) string {
		var statements []string
		for i := first; i <= last; i++ {
			statements = append(statements, sql(i))
		}
		return strings.Join(statements, ";")
	})
}
