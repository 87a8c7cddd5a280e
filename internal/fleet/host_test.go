package fleet

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"qosd/series"
)

func TestAnEndpointThatIsDownNamesTheServicesThatItHad(t *testing.T) {
	missing := math.NaN()
	h := &Host{
		VMs:      []series.VM{{Name: "shop"}},
		Answered: map[series.Name][]float64{"shop": {0, 1, 0}},
		History: series.Block{Times: []time.Time{time.Unix(30, 0), time.Unix(60, 0), time.Unix(90, 0)}, Columns: map[series.Name][]float64{
			"shop/cart/throughput":  {missing, 5, missing},
			"shop/other/throughput": {5, 5, 5},
			"shop/never/throughput": {missing, missing, missing},
		}},
	}
	var got [][]string
	for s := range h.Samples() {
		got = append(got, s.Sources[0].Services)
	}
	if diff := cmp.Diff([][]string{nil, nil, {"cart"}}, got); diff != "" {
		t.Error(diff)
	}
}
