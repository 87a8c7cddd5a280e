package backfill

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"
)

// Labels that a result for a native histogram gets, one series for each bucket.
const bucketLow, bucketHigh = "@low", "@high"

var timesRequests = regexp.MustCompile(`(?i)(req|http|rpc|handl).*(seconds|duration|latency)$`)

// isNative reports whether a metric is a native histogram of requests. Only its samples tell.
func (f *Fleet) isNative(ctx context.Context, name string) (bool, error) {
	if !timesRequests.MatchString(name) || f.names[name+"_count"] {
		return false, nil
	}
	const looks = 300
	step := max(time.Second, (f.options.To.Sub(f.from()) / looks).Truncate(time.Second))
	found, err := f.server.evaluate(ctx, "count(histogram_count("+f.builder().selector(name)+"))", grid{f.options.To.Add(-looks * step), step, looks + 1})
	if refused := (*refusal)(nil); errors.As(err, &refused) && strings.Contains(refused.message, "histogram_count") {
		return false, nil // the server has no such thing
	}
	return len(found) > 0, err
}

// nativePart splits a name that a classic histogram would have into that of a native one and "count", "sum" or "bucket".
func (f *Fleet) nativePart(name string) (histogram, part string, ok bool) {
	i := strings.LastIndexByte(name, '_')
	return name[:max(i, 0)], name[i+1:], f.native[name[:max(i, 0)]]
}

// nativeRate is rate for a part of a native histogram.
func (b builder) nativeRate(histogram, part string) string {
	rates := b.rates(b.selector(histogram))
	if strings.HasPrefix(rates, "irate") { // which older servers do not apply to histograms
		rates = rates[1:]
	}
	if part == "bucket" {
		return "sum by (" + b.grouping() + ") (" + rates + ")" // copies of a series do not change its percentiles
	}
	return b.aggregate("sum", "histogram_"+part+"("+rates+")")
}
