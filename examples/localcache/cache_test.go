package main

import "testing"

func TestValueInvalidatedDuringItsLoadIsNotKept(t *testing.T) {
	c := newCache()
	for _, invalidate := range []func(){func() { c.drop("a:1") }, func() { c.dropMatching("a:[0-9]*") }} {
		_, err := c.get("a:1", func() (string, error) {
			invalidate()
			return "old", nil
		})
		if err != nil || len(c.contents()) > 0 {
			t.Errorf("got %v, and kept %v", err, c.contents())
		}
	}
}
