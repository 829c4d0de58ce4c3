package sink

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// Stamp tells one state of a primary from another.
type Stamp struct {
	History string // the server's run id, or empty if INFO is not allowed
	Serial  int64
}

// ErrWentBack says that a primary is no longer in the state in which we left it.
var ErrWentBack = errors.New("has restarted, failed over or gone back in time")

const readStamp = `
local info = redis.pcall('INFO', 'server')
local history = type(info) == 'string' and info:match('run_id:(%x+)') or ''
local serial = redis.call('HGET', KEYS[1], 'serial')
`

var (
	readMarker = redis.NewScript(readStamp + `return {history, serial or '0', redis.call('HGET', KEYS[1], 'checkpoint') or ''}`)
	// The check and the write are one step, or the write could erase the evidence.
	writeMarker = redis.NewScript(readStamp + `
local last = tonumber(ARGV[2])
if history ~= ARGV[1] or (serial and tonumber(serial) < last) then return -1 end
serial = math.max(tonumber(serial or 0), last) + 1
local write = {'HSET', KEYS[1], 'serial', serial, 'checkpoint', ARGV[3]}
if type(redis.pcall(unpack(write))) == 'table' then
	` + openFullRedis + `
	redis.call(unpack(write))
end
return serial`)
)

// Marker is where a primary keeps a copy of the checkpoint, among the data that it speaks of.
type Marker struct {
	Primary
	Target *Target
	key    string
}

// Markers lists the markers of the daemon with that name, one for each primary.
func (t *Target) Markers(ctx context.Context, name string) ([]Marker, error) {
	primaries, err := t.Primaries(ctx)
	markers := make([]Marker, len(primaries))
	for i, p := range primaries {
		markers[i] = Marker{p, t, fmt.Sprintf("unstale:%s:checkpoint:%s", name, p.ID)}
	}
	return markers, err
}

// Read returns the primary's stamp, and its checkpoint if it has one.
func (m Marker) Read(ctx context.Context) (stamp Stamp, checkpoint []byte, err error) {
	reply, err := readMarker.Run(ctx, m.Client, []string{m.key}).StringSlice()
	if err != nil {
		return Stamp{}, nil, m.Target.note(ctx, err)
	}
	stamp.History = reply[0]
	stamp.Serial, _ = strconv.ParseInt(reply[1], 10, 64) // any other text counts as older than all
	if reply[2] != "" {
		checkpoint = []byte(reply[2])
	}
	return stamp, checkpoint, nil
}

// Write stores a checkpoint, unless the primary has gone back since it gave the last stamp.
func (m Marker) Write(ctx context.Context, last Stamp, checkpoint []byte) (Stamp, error) {
	serial, err := writeMarker.Run(ctx, m.Client, []string{m.key}, last.History, last.Serial, checkpoint).Int64()
	switch {
	case err != nil:
		return last, m.Target.note(ctx, err)
	case serial < 0:
		return last, fmt.Errorf("Redis %q %w", m.ID, ErrWentBack) //nolint:staticcheck // a proper name
	}
	return Stamp{last.History, serial}, nil
}

// Remove deletes a marker whose primary now goes by another slot.
func (m Marker) Remove(ctx context.Context) error {
	return m.Target.note(ctx, m.Target.connected().Unlink(ctx, m.key).Err())
}

// Unreachable reports whether an error of this package is anything but an answer from Redis.
func Unreachable(err error) bool { return unreachable(err) && !errors.Is(err, ErrWentBack) }
