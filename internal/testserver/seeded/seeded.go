// Package seeded makes property tests repeatable. Import it for its effect;
// -rapid.seed or RAPID_SEED still picks another seed.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // it defines the flag
)

func init() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // a valid number
	}
}
