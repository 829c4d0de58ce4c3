package sink

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
	"github.com/sigurn/crc16"
)

const slotCount = 16384

var slotTable = crc16.MakeTable(crc16.CRC16_XMODEM)

// slotOf is the cluster's hash of a key, or of the part of it in braces.
func slotOf(key []byte) uint16 {
	if _, rest, opened := bytes.Cut(key, []byte("{")); opened {
		if tag, _, closed := bytes.Cut(rest, []byte("}")); closed && len(tag) > 0 {
			key = tag
		}
	}
	return crc16.Checksum(key, slotTable) % slotCount
}

// slotTags holds, for each slot, a number whose digits hash to it.
var slotTags = sync.OnceValue(func() *[slotCount]int32 {
	var tags [slotCount]int32
	var digits []byte
	for n, missing := int32(1), slotCount; missing > 0; n++ {
		digits = strconv.AppendInt(digits[:0], int64(n), 10)
		if slot := slotOf(digits); tags[slot] == 0 {
			tags[slot] = n
			missing--
		}
	}
	return &tags
})

// shardMap lists which primary serves which slots, in order. It only keeps a
// dead primary's keys apart from the others': the client follows redirections
// by itself, so an outdated map does no harm.
type shardMap []redis.ClusterSlot

func (t *Target) shardOf(key []byte) string {
	shards := t.shards.Load()
	if shards == nil {
		return ""
	}
	i, _ := slices.BinarySearchFunc(*shards, int(slotOf(key)), func(s redis.ClusterSlot, slot int) int { return cmp.Compare(s.End, slot) })
	return (*shards)[min(i, len(*shards)-1)].Nodes[0].Addr
}

// Primary is a server that holds some or all of a target's keys.
type Primary struct {
	// ID stays the same when a replica takes the primary's place.
	ID     string
	Client *redis.Client
	tag    string // in a cluster, puts a key on this primary
}

// Primaries lists the target's primaries.
func (t *Target) Primaries(ctx context.Context) ([]Primary, error) {
	client, err := t.Client(ctx)
	if err != nil {
		return nil, err
	}
	if single, ok := client.(*redis.Client); ok {
		return []Primary{{ID: t.name, Client: single}}, nil
	}
	shards, err := t.readShards(ctx)
	if err != nil {
		return nil, t.note(ctx, err)
	}
	// A primary goes by its last slot, since resharding takes the first ones first.
	var primaries []Primary
	listed := map[string]bool{}
	for _, shard := range slices.Backward(shards) {
		if address := shard.Nodes[0].Addr; !listed[address] {
			listed[address] = true
			tag := fmt.Sprintf("{%d}", slotTags()[shard.End])
			primaries = append(primaries, Primary{ID: t.name + tag, Client: t.nodes.client(address), tag: tag})
		}
	}
	return primaries, nil
}

// readShards also serves the cluster's client, so that both go by one map.
func (t *Target) readShards(ctx context.Context) ([]redis.ClusterSlot, error) {
	shards, err := t.nodes.readShards(ctx, t.lastShards())
	if err == nil {
		t.shards.Store(&shards)
	}
	return slices.Clone(shards), err
}

func (t *Target) lastShards() shardMap {
	if last := t.shards.Load(); last != nil {
		return *last
	}
	return nil
}

// withHost restores a loopback host, which the cluster's client drops from a map that it is given.
func (t *Target) withHost(address string) string {
	if strings.HasPrefix(address, ":") {
		for _, known := range t.nodes.addresses(t.lastShards()) {
			if strings.HasSuffix(known, address) {
				return known
			}
		}
	}
	return address
}

// placement describes which slots each primary says it has, and tells whether any is on the move.
func (t *Target) placement(ctx context.Context, primaries []Primary) (description string, moving bool) {
	for _, p := range primaries {
		if p.tag == "" {
			continue
		}
		// A primary that does not answer fails its scan as well.
		for line := range strings.Lines(p.Client.ClusterNodes(ctx).Val()) {
			const slotsAt = 8
			if fields := strings.Fields(line); len(fields) >= slotsAt && strings.Contains(fields[2], "myself") {
				description += fields[0] + strings.Join(fields[slotsAt:], " ")
				moving = moving || len(fields) == slotsAt // it is no longer a primary
			}
		}
	}
	return description, moving || strings.Contains(description, "[")
}
