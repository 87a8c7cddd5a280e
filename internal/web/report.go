package web

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"mime"
	"path"
	"strings"

	"qosd/internal/capacity"
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/internal/web/history"
)

// Report collects snapshots, in bounded memory, and writes the page with their
// data as one HTML file. It is not safe for concurrent use.
type Report struct {
	latest  *snapshot.Snapshot
	history history.History
}

// reportData holds what the page would otherwise ask the API for, under the endpoints' names.
type reportData struct {
	Status    api.Status                `json:"status"`
	Sources   api.Sources               `json:"sources"`
	Headroom  []capacity.Headroom       `json:"headroom"`
	Recommend []capacity.Recommendation `json:"recommend"`
	Services  map[string]reportService  `json:"services"`
}

type reportService struct {
	Service api.Detail       `json:"service"`
	History api.History      `json:"history"`
	WhatIf  *capacity.Answer `json:"whatif,omitempty"`
	Curve   *capacity.Curve  `json:"curve,omitempty"`
}

// NewReport returns an empty report.
func NewReport() *Report { return &Report{} }

// Add takes the next snapshot.
func (r *Report) Add(s *snapshot.Snapshot) {
	// The more targets there are, the fewer points each gets, so that the file stays near 10 MB.
	const allPoints, fewest, most = 150_000, 120, 6000
	points := min(max(allPoints/max(1, len(s.Targets)), fewest), most)
	r.history.Limits = history.Limits{Recent: points / 4, Older: points * 3 / 4, Episodes: points / 20, Drivers: points / 10}
	r.history.Add(s)
	r.latest = s
}

// Write writes the report. It needs no network, and its policy lets it reach none.
func (r *Report) Write(w io.Writer) error {
	if r.latest == nil {
		return errors.New("there is no interval to report")
	}
	p, err := inlinedPage()
	if err != nil {
		return err
	}
	p.Report = r.data()
	return p.write(w)
}

func (r *Report) data() *reportData {
	s := r.latest
	d := &reportData{Status: api.NewStatus(s), Sources: api.NewSources(s), Headroom: s.Advice.Headroom(), Services: map[string]reportService{}}
	r.history.AddTrends(&d.Status)
	// What the queueing model cannot answer is left out, and the page says so.
	d.Recommend, _ = s.Advice.Recommend("")
	for _, g := range api.Groups(s) {
		service := reportService{Service: api.NewDetail(s, g), History: r.history.Service(g)}
		question := capacity.Question{Service: g.ID()}
		if answer, err := s.Advice.WhatIf(question); err == nil {
			service.WhatIf = &answer
		}
		if curve, err := s.Advice.Curve(question); err == nil {
			service.Curve = &curve
		}
		d.Services[g.ID()] = service
	}
	return d
}

// inlinedPage turns every static file into a data URL. A module there has no
// directory, so its relative imports become names in an import map.
func inlinedPage() (page, error) {
	p := page{Files: map[string]template.URL{}}
	imports := map[string]template.URL{}
	for _, name := range staticFiles() {
		content, err := static.ReadFile("static/" + name)
		if err != nil {
			return p, err
		}
		if path.Base(name) == "LICENSE" {
			p.Licence += string(content)
		}
		if isModule(name) {
			content = bytes.ReplaceAll(content, []byte(`"./`), []byte(`"qosd/`))
		}
		kind := strings.ReplaceAll(mime.TypeByExtension(path.Ext(name)), " ", "")
		p.Files[name] = template.URL("data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(content))
		if path.Ext(name) == ".js" {
			imports["qosd/"+name] = p.Files[name]
		}
	}
	importMap, err := json.Marshal(map[string]map[string]template.URL{"imports": imports})
	digest := sha256.Sum256(importMap)
	p.ImportMap = template.HTML(`<script type="importmap">` + string(importMap) + `</script>`)
	p.Policy = fmt.Sprintf("default-src 'none'; script-src data: 'sha256-%s'; style-src data:; img-src data:; base-uri 'none'",
		base64.StdEncoding.EncodeToString(digest[:]))
	return p, err
}

// isModule reports whether a static file is one of the page's own scripts.
func isModule(name string) bool { return path.Ext(name) == ".js" && path.Dir(name) == "." }
