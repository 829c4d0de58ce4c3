package testserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// patience bounds a wait whose context has no deadline. It is generous because
// CI machines are small and busy.
const patience = 2 * time.Minute

// Until polls the condition until it returns nil. When time runs out it
// returns the condition's last complaint. A backoff.Permanent error ends the
// wait at once.
func Until(ctx context.Context, condition func() error) error {
	limit := patience
	if _, ok := ctx.Deadline(); ok {
		limit = 0
	}
	var last error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		last = condition()
		return struct{}{}, last
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(limit))
	if err != nil && !errors.Is(last, err) {
		return fmt.Errorf("%w: %w", err, last)
	}
	return err
}
