package peer

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"qosd/collector/settings"
	"qosd/collector/source/sourcetest"
	"qosd/series"
)

var sample = series.Sample{
	Time: time.Unix(1000, 0), // far from the reader's clock, which must not matter
	Values: map[series.Name]float64{
		"db/cpu": 2, "db/cpu_limit": 4, "db/queue_wait": 1, "db/a/response_time": 1, "db/a/threads": 1, "other/cpu": 1, "far/cpu": 1, "@host/cpu": 9,
	},
	VMs: []series.VM{{Name: "db", UUID: "u"}, {Name: "other"}, {Name: "far", Remote: true}, {Name: "off"}},
}

// read asks a peer whose replies have the given ages, the last of them for ever.
func read(t *testing.T, wanted []string, ages ...time.Duration) (vms []VM, err error) {
	t.Helper()
	var replies atomic.Int32
	url := sourcetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		age := ages[min(int(replies.Add(1)), len(ages))-1]
		_ = json.NewEncoder(w).Encode(NewPrimitives(sample, sample.Time.Add(age)))
	}))
	synctest.Test(t, func(t *testing.T) {
		s := New(settings.Peer{URL: url}, settings.Credentials{}, 30*time.Second, time.Second)
		defer s.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		vms, err = s.Read(ctx, time.Now(), wanted)
	})
	return vms, err
}

func TestWaitsForThePeerToFinishTheInterval(t *testing.T) {
	got, err := read(t, []string{"db", "far", "off"}, 30*time.Second, 30*time.Second, time.Second)
	want := []VM{{Name: "db", UUID: "u", Values: map[string]float64{"cpu": 2, "cpu_limit": 4}}}
	if d := cmp.Diff(want, got); d != "" || err != nil {
		t.Errorf("%v\n%s", err, d)
	}
}

func TestStaleValuesAreNotTaken(t *testing.T) {
	got, err := read(t, []string{"db"}, 40*time.Second)
	if sourcetest.WantFault(t, err, "40 s old"); got != nil {
		t.Errorf("took %v", got)
	}
	if _, err := read(t, []string{"elsewhere"}, 40*time.Second); err != nil {
		t.Errorf("waited for a peer that has nothing for us: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"time":"2027-01-01T00:00:00Z","vms":[{"name":"db","values":{"cpu":1,"a/b":1,"availability":0,"rss":1e300}},{"name":"web"}]}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		p, _ := parse(reply, []string{"db"})
		for _, vm := range p.VMs {
			for metric, v := range vm.Values {
				if name := series.Join(vm.Name, "", metric); name.Owner() != "db" || !isPrimitive(metric) || v > 1e15 {
					t.Errorf("took %s = %v", name, v)
				}
			}
		}
	})
}
