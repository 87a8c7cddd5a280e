package fleet

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"qosd/internal/render"
)

// Recording is a host whose history has yet to be read.
type Recording struct {
	Name string
	Read func(context.Context) (*Host, error)
}

// Each reads every host and passes it to work, several at once. The results are
// in the order of the hosts. Only the hosts in hand are in memory, so a result
// should not keep its host's history. A host without any is passed over. The first error ends the work.
func Each[T any](ctx context.Context, hosts []Recording, work func(context.Context, *Host) (T, error), progress func(done int)) ([]T, error) {
	// One more than there are cores keeps them busy while a host waits for the server.
	const mostAtOnce = 8
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0)+1, mostAtOnce))
	results, done := make([]*T, len(hosts)), 0
	var counting sync.Mutex
	progress(0)
	for i, recording := range hosts {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			host, err := recording.Read(ctx)
			if err == nil && host.History.Len() > 0 {
				results[i] = new(T)
				*results[i], err = work(ctx, host)
			}
			if err != nil && recording.Name != "" {
				return fmt.Errorf("host %s: %w", render.Text(recording.Name), err)
			}
			counting.Lock()
			defer counting.Unlock()
			done++
			progress(done)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var all []T
	for _, result := range results {
		if result != nil {
			all = append(all, *result)
		}
	}
	return all, nil
}
