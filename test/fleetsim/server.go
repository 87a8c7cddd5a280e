package fleetsim

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Server is a real server on loopback.
type Server struct {
	URL  string
	cmd  *exec.Cmd
	done chan struct{}
}

// Stop ends the server and waits for it.
func (s *Server) Stop() {
	_ = s.cmd.Process.Signal(syscall.SIGKILL) // it may have ended already
	<-s.done
}

// Start runs a program, whose last argument is the flag for its address, and waits until it serves a path. Its log goes into dir.
func Start(ctx context.Context, dir, ready, program string, args ...string) (*Server, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	socket.Close()
	log, err := os.CreateTemp(dir, filepath.Base(program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	args[len(args)-1] += "=" + socket.Addr().String()
	s := &Server{"http://" + socket.Addr().String(), exec.Command("setpriv", slices.Concat([]string{"--pdeathsig=KILL", "--", program}, args)...), make(chan struct{})}
	s.cmd.Stdout, s.cmd.Stderr = log, log
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(s.done)
		_ = s.cmd.Wait() // an early end is reported below
	}()
	for s.call(ctx, http.MethodGet, ready, nil) != nil {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			s.Stop()
			return nil, ctx.Err()
		case <-s.done:
			text, _ := os.ReadFile(log.Name())
			return nil, fmt.Errorf("%s ended:\n%s", program, text[max(0, len(text)-2000):])
		}
	}
	return s, nil
}

func (s *Server) call(ctx context.Context, method, path string, body io.Reader) error {
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, body)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if text, _ := io.ReadAll(reply.Body); reply.StatusCode/100 != 2 {
		return fmt.Errorf("%s: %s: %.200s", path, reply.Status, text)
	}
	return nil
}

// StartPrometheus serves a history from a directory of its own. It scrapes nothing unless the flags name a configuration.
func StartPrometheus(ctx context.Context, dir string, h History, flags ...string) (*Server, error) {
	data := filepath.Join(dir, "prometheus")
	if h.Series != nil {
		file, err := os.Create(data + ".txt")
		if err != nil {
			return nil, err
		}
		if err := errors.Join(h.writeOpenMetrics(file), file.Close()); err != nil {
			return nil, err
		}
		// promtool reads the whole file once for each block.
		if out, err := exec.CommandContext(ctx, "promtool", "tsdb", "create-blocks-from", "--max-block-duration=2000h", "openmetrics", file.Name(), data).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("promtool: %w: %s", err, out)
		}
	}
	if !slices.Contains(flags, "--config.file") {
		flags = append(flags, "--config.file", os.DevNull)
	}
	return Start(ctx, dir, "/-/ready", "prometheus", append(flags, "--storage.tsdb.path", data, "--storage.tsdb.retention.time=10y", "--web.listen-address")...)
}

// StartVictoriaMetrics is StartPrometheus for VictoriaMetrics.
func StartVictoriaMetrics(ctx context.Context, dir string, h History, flags ...string) (*Server, error) {
	s, err := Start(ctx, dir, "/health", "victoria-metrics", append(flags, "-storageDataPath", filepath.Join(dir, "victoria"), "-retentionPeriod=10y", "-httpListenAddr")...)
	if err != nil || h.Series == nil {
		return s, err
	}
	body, w := io.Pipe()
	go func() { w.CloseWithError(h.writeJSONLines(w)) }()
	if err := errors.Join(s.call(ctx, http.MethodPost, "/api/v1/import", body), s.Flush(ctx)); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Flush has VictoriaMetrics show all that it has taken in.
func (s *Server) Flush(ctx context.Context) error {
	return s.call(ctx, http.MethodGet, "/internal/force_flush", nil)
}

// samples calls each with the time, in Unix milliseconds, and the value of a series' samples in some rows.
func (h History) samples(s Series, from, to int, each func(millis int64, v float64)) {
	for row := from; row < min(to, len(s.Values)); row++ {
		if v := s.Values[row]; !math.IsNaN(v) {
			each(h.Start.UnixMilli()+int64(row)*h.Step.Milliseconds(), v)
		}
	}
}

func (h History) writeOpenMetrics(w io.Writer) error {
	out, escape := bufio.NewWriter(w), strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for s := range h.Series {
		var pairs []string
		for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
			pairs = append(pairs, name+`="`+escape.Replace(s.Labels[name])+`"`)
		}
		name := s.Name + "{" + strings.Join(pairs, ",") + "}"
		h.samples(s, 0, len(s.Values), func(millis int64, v float64) { fmt.Fprintln(out, name, v, millis/1000) })
	}
	fmt.Fprintln(out, "# EOF")
	return out.Flush()
}

func (h History) writeJSONLines(w io.Writer) error {
	// VictoriaMetrics may fail with "no forward progress made" on a line longer than its buffer of 64 KiB.
	const lineRows = 1000
	var values, times []byte
	for s := range h.Series {
		labels := maps.Clone(s.Labels)
		labels["__name__"] = s.Name
		metric, err := json.Marshal(labels)
		if err != nil {
			return err
		}
		for first := 0; first < len(s.Values); first += lineRows {
			values, times = values[:0], times[:0]
			h.samples(s, first, first+lineRows, func(millis int64, v float64) {
				values, times = strconv.AppendFloat(append(values, ','), v, 'f', -1, 64), strconv.AppendInt(append(times, ','), millis, 10)
			})
			if len(values) == 0 {
				continue
			}
			if _, err := fmt.Fprintf(w, `{"metric":%s,"values":[%s],"timestamps":[%s]}`+"\n", metric, values[1:], times[1:]); err != nil {
				return err
			}
		}
	}
	return nil
}
