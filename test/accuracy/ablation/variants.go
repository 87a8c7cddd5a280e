package main

import "qosd/internal/model"

// variant is the engine with one edit of its source.
type variant struct {
	name                       string
	file, pattern, replacement string
	verdict                    bool // the edit is to a rule of the verdict
}

func variants() []variant {
	const table, engine, judge = "internal/model/model.go", "internal/engine/", "internal/anomaly/"
	all := []variant{{name: "as shipped"}}
	for _, k := range model.Kinds() {
		if k.InAuto {
			all = append(all, variant{"without " + k.Name, table, `k.InAuto && measurements`, `k.Name != "` + k.Name + `" && $0`, false})
		}
	}
	return append(all, []variant{
		{"without all three ensembles", table, `k.InAuto && measurements`, `k.Name != "knn" && k.Name != "hyboost" && k.Name != "probing" && $0`, false},
		{"every learner from the start", table, `manyRows = \d+`, `manyRows = 0`, false},
		{"no learner rests", engine + "learners.go", `if all \|\| `, `if true || `, false},
		{"refit as often where learners gain nothing", engine + "schedule.go", `if !t.schedule.paying`, `if false && !t.schedule.paying`, false},
		{"no search when errors drift", engine + "schedule.go", `s.stale = true`, ``, false},
		{"no selected inputs", engine + "inputs.go", `range q.selection.Inputs`, `$0[:0]`, false},
		{"no cycle as an input", engine + "inputs.go", `Period > 0`, `Period < 0`, false},
		{"plain weighted mean of the models", "ensemble/mix.go", `for range 3`, `for range 0`, false},
		{"no bound on what is expected", engine + "target.go", `q.latest.value = sign \* min.*`, ``, true},
		{"no narrower band after a bad interval", engine + "target.go", `if judge.Suspicious\(\)`, `if false`, true},
		{"no excuse from the queueing model", "internal/model/baseline.go", `if !math.IsNaN\(c.Queueing\)`, `if false`, true},
		{"no excuse where capacity is unknown", "internal/model/baseline.go", `if c.CapacityUnknown`, `if false`, true},
		{"no excuse from a lowered limit or a backlog", engine + "reference.go", `if t.guest.squeezed`, `if false`, true},
		{"no recurring jobs", engine + "reference.go", `len\(t.health.jobs\) > 0`, `false`, true},
		{"no accepted steps", judge + "steps.go", `if size == 0`, `if true`, true},
		{"no allowance for few requests", judge + "interval.go", `chanceAllowance = [\d.]+`, `chanceAllowance = 0`, true},
		{"no memory of lone spikes", judge + "judge.go", `if j.Length == 1`, `if false`, true},
		{"noise learns from the start of a fault", judge + "judge.go", `j.Noise = j.Healthy`, ``, true},
	}...)
}
