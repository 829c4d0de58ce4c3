package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"

	"github.com/google/renameio/v2"
)

// saved is a cache that outlives its process. The values are of no use without
// the cursor, which says how fresh they are.
type saved struct {
	Cursor string            `json:"cursor"`
	Values map[string]string `json:"values"`
}

func save(path string, f *follower) error {
	if path == "" {
		return nil
	}
	data, err := json.Marshal(saved{Cursor: f.cursor, Values: f.local.contents()})
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600)
}

func restore(path string, f *follower) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var s saved
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	f.cursor = s.Cursor
	maps.Copy(f.local.values, s.Values)
	return nil
}
