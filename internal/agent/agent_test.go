package agent

import (
	"errors"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"qosd/internal/config"
	"qosd/internal/web"
	"qosd/series"
	"qosd/store"
)

func TestRestartForecastsAtOnce(t *testing.T) {
	for name, meanwhile := range map[string]func(*store.Store) error{
		"with the saved models": func(st *store.Store) error {
			if state := must(st.State()); !state.Through.Equal(st.Stats().Newest) {
				return errors.New("the models were not saved at the end")
			}
			return nil
		},
		"with unreadable models": func(st *store.Store) error {
			state := st.PackState(time.Time{})
			state.Add("engine", []byte("nonsense"))
			return st.SaveState(state)
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			samples := steady(web1(), 0.25, time.Now(), 21)
			r := start(t, dir, Options{})
			r.feed(samples[:20]...)
			r.stop()
			st := must(store.Open(dir, store.Limits{}))
			if err := errors.Join(meanwhile(st), st.Close()); err != nil {
				t.Fatal(err)
			}
			r = start(t, dir, Options{})
			r.wantAbout("forecast", "web", 0.25)
			r.feed(samples[20])
			r.wantAbout("expected", "web", 0.25)
			r.want("qosd_store_intervals", 21)
		})
	}
}

func TestOldHistoryIsNotServedAsPresent(t *testing.T) {
	dir := t.TempDir()
	r := start(t, dir, Options{})
	r.feed(steady(web1(), 0.25, time.Now().Add(-time.Hour), 15)...)
	r.stop()
	r = start(t, dir, Options{})
	if got := r.metric("qosd_response_time_seconds"); !math.IsNaN(got) {
		t.Errorf("a measurement of an hour ago is served: %v", got)
	}
	r.feed(steady(web1(), 0.25, time.Now(), 1)...)
	r.wantAbout("forecast", "web", 0.25)
}

func TestModelsFollowARenameAndNotAName(t *testing.T) {
	r, now := start(t, t.TempDir(), Options{}), time.Now()
	r.feed(steady(web1(), 0.25, now.Add(-time.Minute), 15)...)
	r.feed(steady(series.VM{Name: "shop", UUID: "1"}, 0.25, now.Add(-30*time.Second), 1)...)
	r.wantAbout("expected", "shop", 0.25)
	r.feed(steady(series.VM{Name: "shop", UUID: "2"}, 4, now, 1)...)
	if got := r.metric(`qosd_response_time_expected_seconds{domain="shop"`); !math.IsNaN(got) {
		t.Errorf("a new VM is expected to take %v s, as its namesake did", got)
	}
}

func TestBusyModelsHoldUpNeitherStoringNorScrapes(t *testing.T) {
	release := make(chan struct{})
	r := start(t, t.TempDir(), Options{Ready: func() { <-release }}) // Ready runs on the models' goroutine
	samples := steady(web1(), 0.25, time.Now(), queueLength+5)
	for i, s := range samples {
		r.samples <- s
		r.want("qosd_store_intervals", float64(i+1))
	}
	r.want(`qosd_samples_dropped_total{stage="models"}`, 5)
	close(release)
	r.want("qosd_sample_timestamp_seconds", float64(samples[queueLength-1].Time.Unix()))
}

func TestStuckDiskHoldsUpNoPrediction(t *testing.T) {
	r := start(t, t.TempDir(), Options{})
	stuck, release := make(chan struct{}), make(chan struct{})
	go func() {
		// An import keeps every other write waiting for as long as it lasts.
		_, _ = r.store.Import(func(yield func(series.Sample, error) bool) {
			close(stuck)
			<-release
			yield(series.Sample{}, errors.New("given up"))
		}, 0)
	}()
	<-stuck
	r.feed(steady(web1(), 0.25, time.Now(), 1)...)
	r.want("qosd_store_intervals", 0)
	close(release)
	r.want("qosd_store_intervals", 1)
}

func TestReloadAppliesAGoodFileAndNothingOfABadOne(t *testing.T) {
	var file atomic.Value
	hangups := make(chan os.Signal)
	r := start(t, t.TempDir(), Options{
		Load:    func() (*config.Config, error) { return config.Parse([]byte(file.Load().(string)), "") },
		Reloads: hangups,
		Web:     web.Options{EnableLifecycle: true},
	})
	samples := steady(web1(), 0.25, time.Now(), 16)
	r.feed(samples[:15]...)
	for _, bad := range []string{"intervall: 5s", "interval: 5s", "training: {model: oracle}"} {
		file.Store(bad)
		if status, _ := request(t, http.MethodPost, r.url+"/-/reload"); status == http.StatusOK || r.reloaded.Load() != nil {
			t.Errorf("%q was applied", bad)
		}
		r.want("qosd_config_last_reload_successful", 0)
	}
	file.Store("training: {model: last-value}\ngauge_readings: 2\nqos: {lag: higher_is_worse}")
	hangups <- syscall.SIGHUP
	r.want("qosd_config_last_reload_successful", 1)
	if c := r.reloaded.Load(); c == nil || c.GaugeReadings != 2 {
		t.Errorf("the sampler was given %+v", c)
	}
	samples[15].Values["web/cart/lag"] = 3
	r.feed(samples[15])
	r.wantAbout("expected", "web", 0.25)
	r.want("qosd_declared_qos{", 3)
}

func TestSystemdHearsOfReadinessLifeAndStopping(t *testing.T) {
	socket := must(net.ListenPacket("unixgram", filepath.Join(t.TempDir(), "n")))
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", socket.LocalAddr().String())
	t.Setenv("WATCHDOG_USEC", "300000")
	r := start(t, t.TempDir(), Options{})
	hear := func(want string) {
		_ = socket.SetDeadline(time.Now().Add(30 * time.Second))
		for buffer := make([]byte, 100); ; {
			n, _, err := socket.ReadFrom(buffer)
			if err != nil {
				t.Fatalf("no %s: %v", want, err)
			}
			if string(buffer[:n]) == want {
				return
			}
		}
	}
	hear("READY=1")
	hear("WATCHDOG=1")
	r.stop()
	hear("STOPPING=1")
}

func TestWatchdogNoticesStuckModels(t *testing.T) {
	p := pulse{start: time.Now().Add(-time.Hour)}
	if p.beat(&p.sampled); p.alive(30 * time.Second) {
		t.Error("alive, with no answer for an hour")
	}
	if p.beat(&p.answered); !p.alive(30 * time.Second) {
		t.Error("not alive, just after an answer")
	}
}

func TestWebConfigurationIsCheckedAndApplied(t *testing.T) {
	path := filepath.Join(t.TempDir(), "web.yml")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("tls_server_config: {cert_file: absent.pem, key_file: absent.key}")
	if _, err := listen(path); err == nil || !strings.Contains(err.Error(), "absent.pem") {
		t.Errorf("a missing certificate: %v", err)
	}
	write("basic_auth_users: {sre: " + string(must(bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost))) + "}")
	listeners := must(listen(path))
	var server sync.WaitGroup
	t.Cleanup(server.Wait)
	server.Go(func() { _ = listeners.serve(t.Context(), http.NotFoundHandler(), slog.New(slog.DiscardHandler)) })
	for user, want := range map[string]int{"": http.StatusUnauthorized, "sre:secret@": http.StatusNotFound} {
		if status, _ := request(t, http.MethodGet, strings.Replace(listeners.URL(), "//", "//"+user, 1)); status != want {
			t.Errorf("as %q: status %d, want %d", user, status, want)
		}
	}
}
