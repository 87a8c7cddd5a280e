package web

import (
	"embed"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"qosd/internal/web/report"
)

//go:embed static
var static embed.FS

//go:embed page.html
var pageTemplate string

// page fills page.html, for the daemon or for a report.
type page struct {
	Files map[string]template.URL // where each static file is, by its path under static/

	MetricsPath string // only on the daemon's page

	// Only a report has these.
	Policy    string
	ImportMap template.HTML
	Report    *report.Data
	Licence   string
}

func (p page) write(w io.Writer) error {
	t, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}

// staticFiles returns the path under static/ of every file there.
func staticFiles() []string {
	top, _ := fs.Glob(static, "static/*.*") // fails only on a bad pattern
	vendored, _ := fs.Glob(static, "static/third_party/*/*")
	names := append(top, vendored...)
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, "static/")
	}
	return names
}

// handlePage serves the page. Its links are relative, so that it also works
// under a reverse proxy's prefix.
func (s *Server) handlePage(mux *http.ServeMux) {
	p := page{Files: map[string]template.URL{}, MetricsPath: "." + s.options.MetricsPath}
	for _, name := range staticFiles() {
		p.Files[name] = template.URL("static/" + name)
		mux.Handle("GET /static/"+name, http.FileServerFS(static))
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if err := p.write(w); err != nil {
			s.options.Logger.Debug("The page was cut short", "err", err)
		}
	})
}
