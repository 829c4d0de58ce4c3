package main

import (
	"maps"
	"strings"
	"sync"
)

// cache is the in-process cache. A real one would also bound its size.
type cache struct {
	mu     sync.Mutex
	values map[string]string
	// loads holds a token for each key being loaded. A drop revokes it, so that a
	// value read just before an invalidation is not stored just after.
	loads map[string]*int
}

func newCache() *cache {
	return &cache{values: map[string]string{}, loads: map[string]*int{}}
}

func (c *cache) get(key string, load func() (string, error)) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if value, ok := c.values[key]; ok {
		return value, nil
	}
	token := new(int)
	c.loads[key] = token

	c.mu.Unlock()
	value, err := load()
	c.mu.Lock()

	if c.loads[key] == token {
		delete(c.loads, key)
		if err == nil {
			c.values[key] = value
		}
	}
	return value, err
}

// drop reports whether the key was cached.
func (c *cache) drop(key string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, held := c.values[key]
	delete(c.values, key)
	delete(c.loads, key)
	return held
}

// dropMatching drops the keys that start as the Redis glob does. That may be
// more than it matches, which costs a reload and nothing else.
func (c *cache) dropMatching(glob string) {
	prefix := glob[:strings.IndexAny(glob+"*", `*?[\`)]
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.values, func(key, _ string) bool { return strings.HasPrefix(key, prefix) })
	clear(c.loads)
}

func (c *cache) contents() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.values)
}
