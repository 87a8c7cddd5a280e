package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"time"

	"github.com/prometheus/common/model"
)

// Prometheus is a real server. It scrapes each agent every second, with the
// agent's name as the label instance.
type Prometheus struct{ address string }

// StartPrometheus starts a server with these rule files, and waits until it is ready.
func (r *Rig) StartPrometheus(ctx context.Context, rules []string, agents ...Agent) (Prometheus, error) {
	port, err := r.Port()
	if err != nil {
		return Prometheus{}, err
	}
	server, base := Prometheus{Address(port)}, filepath.Join(r.Dir, "prometheus")
	err = render(base+".yml", "prometheus.yml.tmpl", struct {
		Rules  []string
		Agents []Agent
	}{rules, agents})
	if err != nil {
		return server, err
	}
	p, err := r.start("prometheus", "prometheus",
		"--config.file", base+".yml", "--storage.tsdb.path", base, "--web.listen-address", server.address)
	if err != nil {
		return server, err
	}
	return server, p.await(ctx, answers("http://"+server.address+"/-/ready"))
}

// Query evaluates PromQL whose result is an instant vector.
func (p Prometheus) Query(ctx context.Context, query string, at time.Time) (model.Vector, error) {
	params := url.Values{"query": {query}, "time": {strconv.FormatFloat(float64(at.UnixMilli())/1000, 'f', 3, 64)}}
	body, err := Get(ctx, "http://"+p.address+"/api/v1/query?"+params.Encode())
	if err != nil {
		return nil, err
	}
	var reply struct{ Data struct{ Result model.Vector } }
	err = json.Unmarshal(body, &reply)
	return reply.Data.Result, err
}

// Value evaluates PromQL whose result must be a single series.
func (p Prometheus) Value(ctx context.Context, query string, at time.Time) (float64, error) {
	result, err := p.Query(ctx, query, at)
	if err != nil {
		return 0, err
	}
	if len(result) != 1 {
		return 0, fmt.Errorf("%s gives %d series, want 1", query, len(result))
	}
	return float64(result[0].Value), nil
}
