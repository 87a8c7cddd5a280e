package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"

	"qosd/collector/settings"
	"qosd/internal/config"
	"qosd/series"
	"qosd/store"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a running agent whose samples the test supplies.
type rig struct {
	t        *testing.T
	agent    *Agent
	store    *store.Store
	url      string
	samples  chan series.Sample
	reloaded atomic.Pointer[settings.Host]
	stop     func()
}

func (r *rig) Run(ctx context.Context, emit func(series.Sample)) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case s := <-r.samples:
			emit(s)
		}
	}
}

func (r *rig) Reload(c *settings.Host) { r.reloaded.Store(c) }

func listen(webConfig string) (*Listeners, error) {
	return Listen(&toolkit.FlagConfig{WebListenAddresses: &[]string{"127.0.0.1:0"}, WebConfigFile: &webConfig})
}

// start returns once the agent is ready.
func start(t *testing.T, dir string, o Options) *rig {
	t.Helper()
	listeners := must(listen(""))
	r := &rig{t: t, store: must(store.Open(dir, store.Limits{})), url: listeners.URL(), samples: make(chan series.Sample)}
	o.Config, o.Store = cmp.Or(o.Config, config.Default()), r.store
	r.agent = must(New(o))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- r.agent.Run(ctx, r, listeners) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
		r.store.Close()
	})
	t.Cleanup(r.stop)
	r.await("readiness", r.agent.ready.Load)
	return r
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func request(t *testing.T, method, url string) (status int, body string) {
	t.Helper()
	reply, err := http.DefaultClient.Do(must(http.NewRequest(method, url, nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	return reply.StatusCode, string(must(io.ReadAll(reply.Body)))
}

// metric returns the first value whose line starts so, or NaN.
func (r *rig) metric(prefix string) float64 {
	_, text := request(r.t, http.MethodGet, r.url+"/metrics")
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, prefix) {
			fields := strings.Fields(line)
			return must(strconv.ParseFloat(fields[len(fields)-1], 64))
		}
	}
	return math.NaN()
}

func (r *rig) want(prefix string, value float64) {
	r.t.Helper()
	r.await(fmt.Sprint(prefix, " = ", value), func() bool { return r.metric(prefix) == value })
}

// feed has the agent take samples, each once it has answered for the one before.
func (r *rig) feed(samples ...series.Sample) {
	r.t.Helper()
	for _, s := range samples {
		r.samples <- s
		r.want("qosd_sample_timestamp_seconds", float64(s.Time.Unix()))
	}
}

// steady returns n intervals, up to a time, of a service that always takes the same time.
func steady(vm series.VM, seconds float64, end time.Time, n int) (samples []series.Sample) {
	for i := n - 1; i >= 0; i-- {
		samples = append(samples, series.Sample{
			Time: end.Truncate(time.Second).Add(-time.Duration(i) * 30 * time.Second),
			VMs:  []series.VM{vm},
			Values: map[series.Name]float64{
				series.Join(vm.Name, "", series.CPU):              0.5,
				series.Join(vm.Name, "cart", series.Workload):     10,
				series.Join(vm.Name, "cart", series.ResponseTime): seconds,
			},
		})
	}
	return samples
}

func web1() series.VM { return series.VM{Name: "web", UUID: "1"} }

// wantAbout checks an answer of the models, such as "expected".
func (r *rig) wantAbout(answer, vm string, seconds float64) {
	r.t.Helper()
	if got := r.metric(fmt.Sprintf(`qosd_response_time_%s_seconds{domain=%q`, answer, vm)); !(math.Abs(got/seconds-1) < 0.1) {
		r.t.Errorf("the %s response time of %s is %v, want about %v", answer, vm, got, seconds)
	}
}
