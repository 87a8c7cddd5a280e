package collector

import (
	"context"
	"time"
)

// clock ticks on the wall clock's multiples of the interval, so that all agents
// sample together, but it waits and measures on the monotonic clock.
type clock struct {
	interval time.Duration
	wall     func() time.Time

	// The two clocks at one moment. Their later difference reveals a step.
	wallThen, monotonicThen time.Time
	next                    time.Time // on the wall clock
}

// tick is the end of an interval.
type tick struct {
	time time.Time     // on the wall clock
	at   time.Time     // on the monotonic clock
	step time.Duration // by which the wall clock jumped during the interval
	late bool          // the process was held up for much of an interval
}

func newClock(interval time.Duration, wall func() time.Time) *clock {
	c := &clock{interval: interval, wall: wall}
	c.align()
	return c
}

// align picks the next tick that leaves time enough to measure rates.
func (c *clock) align() {
	c.wallThen, c.monotonicThen = c.wall().Round(0), time.Now()
	c.next = c.wallThen.Add(min(c.interval/2, 5*time.Second)).Truncate(c.interval).Add(c.interval)
}

// due returns the next tick on the monotonic clock.
func (c *clock) due() time.Time { return c.monotonicThen.Add(c.next.Sub(c.wallThen)) }

// wait returns the next tick, or false once ctx has ended.
func (c *clock) wait(ctx context.Context) (tick, bool) {
	due := c.due()
	if !sleepUntil(ctx, due) {
		return tick{}, false
	}
	wall, now := c.wall().Round(0), time.Now()
	t := tick{time: c.next, at: now, late: now.Sub(due) > c.interval/2}
	// Smaller differences are NTP's corrections, which the next wait absorbs.
	if step := wall.Sub(c.wallThen.Add(now.Sub(c.monotonicThen))); step.Abs() > c.interval/4 {
		t.step = step
	}
	if t.gap() {
		c.align()
	} else {
		c.wallThen, c.monotonicThen, c.next = wall, now, c.next.Add(c.interval)
	}
	return t, true
}

// gap reports whether the interval has no place in time, and so gives no sample.
func (t tick) gap() bool { return t.step != 0 || t.late }

func sleepUntil(ctx context.Context, t time.Time) bool {
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(t)):
	}
	return ctx.Err() == nil
}
