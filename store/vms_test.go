package store

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"qosd/series"
)

// hostAt returns interval i of VMs given as "name=uuid". Each uses i cores.
func hostAt(i int, vms string) series.Sample {
	s := series.Sample{Time: at(i), Values: values{}}
	for vm := range strings.FieldsSeq(vms) {
		name, uuid, _ := strings.Cut(vm, "=")
		s.VMs = append(s.VMs, series.VM{Name: name, UUID: uuid})
		s.Values[series.Join(name, "", series.CPU)] = float64(i)
	}
	return s
}

func TestHistoryFollowsTheUUID(t *testing.T) {
	for name, c := range map[string]struct {
		intervals []string
		renames   []Rename
		want      map[string][]float64
	}{
		"rename": {
			[]string{"a=1", "b=1"}, []Rename{{"a", "b"}}, map[string][]float64{"b": {0, 1}}},
		"new VM with an old name": {
			[]string{"a=1", "", "a=2"}, []Rename{{"a", "a~1"}}, map[string][]float64{"a~1": {0}, "a": {2}}},
		"old VM comes back": {
			[]string{"a=1", "a=2", "b=1"}, []Rename{{"a", "a~1"}, {"a~1", "b"}}, map[string][]float64{"b": {0, 2}, "a": {1}}},
		"swap": {
			[]string{"a=1", "b=2", "b=1 a=2"}, []Rename{{"b", "b~2"}, {"a", "b"}, {"b~2", "a"}}, map[string][]float64{"b": {0, 2}, "a": {1, 2}}},
		"imported history goes to the first VM of its name": {
			[]string{"a", "a=1", "b=1", "a=2"}, []Rename{{"a", "b"}}, map[string][]float64{"b": {0, 1, 2}, "a": {3}}},
		"hypervisor silent for a while": {
			[]string{"a=1", "a", "b=1"}, []Rename{{"a", "b"}}, map[string][]float64{"b": {0, 1, 2}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := openStore(t, t.TempDir(), Limits{})
			var renames []Rename
			for i := range smallBlock {
				if i < len(c.intervals) {
					renames = append(renames, add(t, s, hostAt(i, c.intervals[i]))...)
					s = reopen(t, s, Limits{})
				} else {
					add(t, s, hostAt(i, "")) // until the rows are joined
				}
			}
			got := map[string][]float64{}
			for _, sample := range history(t, s) {
				for name, v := range sample.Values {
					got[name.VM()] = append(got[name.VM()], v)
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" || !slices.Equal(renames, c.renames) {
				t.Errorf("renames %v, want %v; history:\n%s", renames, c.renames, diff)
			}
		})
	}
}
