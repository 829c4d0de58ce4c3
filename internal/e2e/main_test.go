package e2e

import (
	"flag"
	"log"
	"testing"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more run at once than there may be cores.
	// A -parallel flag still wins: it is parsed later.
	if err := flag.Set("test.parallel", "6"); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := pool.close(); err != nil {
		log.Fatal(err)
	}
}
