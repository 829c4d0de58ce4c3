package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The story checks each of its own claims, so this also tests rules.toml.
func TestDemoPlaysToItsEnd(t *testing.T) {
	require.NoError(t, run(t.Context(), t.Output(), false))
}
