package web

import (
	"errors"
	"io"

	"qosd/internal/snapshot"
	"qosd/internal/web/report"
)

// Report collects snapshots, in bounded memory, and writes the page with their
// data as one HTML file. It is not safe for concurrent use.
type Report struct {
	recording report.Recording
}

// NewReport returns an empty report.
func NewReport() *Report { return &Report{} }

// Add takes the next snapshot.
func (r *Report) Add(s *snapshot.Snapshot) { r.recording.Add(s) }

// Write writes the report. It needs no network, and its policy lets it reach none.
func (r *Report) Write(w io.Writer) error {
	p, err := inlinedPage()
	if err != nil {
		return err
	}
	if p.Report = r.recording.Data(); p.Report == nil {
		return errors.New("there is no interval to report")
	}
	return p.write(w)
}
