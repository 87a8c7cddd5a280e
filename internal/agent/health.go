package agent

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"qosd/store"
)

// health holds the metrics of the loop itself.
type health struct {
	samples, unstored, unmodelled prometheus.Counter
	stepSeconds, trainSeconds     prometheus.Counter
	writeFailures                 prometheus.Counter
	writable                      prometheus.Gauge
	reloaded, reloadedAt          prometheus.Gauge
}

func newHealth(registry prometheus.Registerer, st *store.Store) *health {
	factory := promauto.With(prometheus.WrapRegistererWithPrefix("qosd_", registry))
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	fromStore := func(name, help string, value func(store.Stats) float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return value(st.Stats()) })
	}
	dropped := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "samples_dropped_total", Help: "Samples that the store or the models missed because they had fallen behind.",
	}, []string{"stage"})
	h := &health{
		samples:       counter("samples_total", "Samples taken."),
		unstored:      dropped.WithLabelValues("store"),
		unmodelled:    dropped.WithLabelValues("models"),
		stepSeconds:   counter("prediction_seconds_total", "Time spent answering for new samples."),
		trainSeconds:  counter("training_seconds_total", "Time spent training models."),
		writeFailures: counter("store_write_failures_total", "Intervals and model states that could not be written."),
		writable:      gauge("store_up", "Whether the latest interval was written to the store."),
		reloaded:      gauge("config_last_reload_successful", "Whether the last attempt to read the configuration succeeded."),
		reloadedAt:    gauge("config_last_reload_success_timestamp_seconds", "When the configuration was last read with success."),
	}
	h.writable.Set(1)
	h.reloadSucceeded()
	fromStore("store_size_bytes", "Size of the store's file.", func(s store.Stats) float64 { return float64(s.FileBytes) })
	fromStore("store_intervals", "Intervals in the store.", func(s store.Stats) float64 { return float64(s.Intervals) })
	fromStore("store_oldest_timestamp_seconds", "Time of the first interval in the store, or 0.", func(s store.Stats) float64 { return seconds(s.Oldest) })
	fromStore("store_newest_timestamp_seconds", "Time of the last interval committed to the store, or 0.", func(s store.Stats) float64 { return seconds(s.Newest) })
	salvaged := gauge("store_salvaged", "Whether the store was found damaged at the start, moved aside and salvaged.")
	if st.Salvaged() != nil {
		salvaged.Set(1)
	}
	return h
}

func (h *health) reloadSucceeded() {
	h.reloaded.Set(1)
	h.reloadedAt.SetToCurrentTime()
}

func seconds(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.Unix())
}
