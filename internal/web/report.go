package web

import (
	"encoding/json"
	"errors"
	"io"

	"qosd/internal/snapshot"
	"qosd/internal/web/api"
)

// Report collects snapshots and writes them as one HTML file.
type Report struct {
	latest *snapshot.Snapshot
}

// NewReport returns an empty report.
func NewReport() *Report { return &Report{} }

// Add takes the next snapshot.
func (r *Report) Add(s *snapshot.Snapshot) { r.latest = s }

// Write writes the report.
func (r *Report) Write(w io.Writer) error {
	if r.latest == nil {
		return errors.New("no intervals to report")
	}
	return json.NewEncoder(w).Encode(api.NewStatus(r.latest))
}
