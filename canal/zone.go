package canal

import (
	"context"
	"fmt"
	"time"

	"unstale/canal/internal/rows"
)

// zoneExpression is the SQL for a zone: its name where the server has zone
// tables, else its present offset.
func zoneExpression(zone *time.Location) string {
	name := quoteText(zone.String())
	return fmt.Sprintf("IF(CONVERT_TZ(NOW(), '+00:00', %s) IS NULL, '%s', %s)", name, time.Now().In(zone).Format("-07:00"), name)
}

// zone gives the offset in which a TIMESTAMP is spelt.
func (s *Source) zone(ctx context.Context, v *Server) rows.Zone {
	location := s.options.TimeZone
	if location == nil && v.head.timeZone == "SYSTEM" && v.variables["system_time_zone"] == "UTC" {
		location = time.UTC
	}
	if location != nil {
		return func(unix int64) (int, error) {
			_, offset := time.Unix(unix, 0).In(location).Zone()
			return offset, nil
		}
	}

	// Only the server knows its zone's rules: SYSTEM goes by no more than an abbreviation.
	ask := func(unix int64) (offset int, err error) {
		ctx, cancel := context.WithTimeout(ctx, queryTimeout)
		defer cancel()
		const lastTimestamp = 1<<31 - 1
		unix = min(unix, lastTimestamp)
		err = s.pool.QueryRowContext(ctx, fmt.Sprintf("SELECT TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(%d)) - %[1]d", unix)).Scan(&offset)
		return offset, err
	}
	known := map[int64]int{}
	remember := func(unix int64) (offset int, err error) {
		offset, ok := known[unix]
		if !ok {
			if offset, err = ask(unix); err == nil {
				known[unix] = offset
			}
		}
		return offset, err
	}
	return func(unix int64) (int, error) {
		// An offset that is the same at both ends of a span holds throughout it.
		for _, span := range []int64{4 * 24 * 3600, 3600, 60} {
			start := unix - unix%span
			first, err := remember(start)
			if err != nil {
				return 0, err
			}
			if last, err := remember(start + span - 1); err != nil || first == last {
				return first, err
			}
		}
		return remember(unix)
	}
}
