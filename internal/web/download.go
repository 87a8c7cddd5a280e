package web

import (
	"io"
	"net/http"
)

func (s *Server) serveExport(w http.ResponseWriter, r *http.Request) {
	if s.options.Export == nil {
		fail(w, http.StatusNotImplemented, errNoStore.Error())
		return
	}
	from, to, err := parseSpan(r.URL.Query())
	if err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return
	}
	s.download(w, "qosd.csv", "text/csv; charset=utf-8", func(w io.Writer) error {
		return s.options.Export(r.Context(), w, from, to)
	})
}

func (s *Server) serveBackup(w http.ResponseWriter, r *http.Request) {
	if s.options.Backup == nil {
		fail(w, http.StatusNotImplemented, errNoStore.Error())
		return
	}
	s.download(w, "qosd.db", "application/octet-stream", func(w io.Writer) error { return s.options.Backup(r.Context(), w) })
}

// download streams a file. If that fails half-way it breaks the connection, so
// that the client cannot take a part for the whole.
func (s *Server) download(w http.ResponseWriter, name, contentType string, write func(io.Writer) error) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", "attachment; filename="+name)
	out := &stream{to: w}
	err := write(out)
	if err == nil {
		return
	}
	s.options.Logger.Warn("A download failed", "file", name, "err", err)
	if out.started {
		panic(http.ErrAbortHandler)
	}
	w.Header().Del("Content-Disposition")
	fail(w, http.StatusInternalServerError, err.Error())
}

// stream gives a download as long as it needs while the client keeps reading.
type stream struct {
	to      http.ResponseWriter
	started bool
}

func (s *stream) Write(p []byte) (int, error) {
	s.started = true
	extendDeadline(s.to)
	return s.to.Write(p)
}
