package fit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"qosd/queueing"
	"qosd/sheet"
	"qosd/trainer"
)

func read(t testing.TB, text string) *sheet.Table {
	t.Helper()
	table, err := sheet.ReadTable(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// csv makes a table whose rows are functions of two numbers from [0, 1).
func csv(header string, rows int, row func(a, b float64) string) string {
	random, lines := rand.New(rand.NewPCG(1, 1)), []string{header}
	for range rows {
		lines = append(lines, row(random.Float64(), random.Float64()))
	}
	return strings.Join(lines, "\n")
}

func surface(rows int, f func(a, b float64) float64) string {
	return csv("a,b,y", rows, func(a, b float64) string { return fmt.Sprint(a, ",", b, ",", f(a, b)) })
}

// predict runs the whole job, and returns the predictions and all notes.
func predict(t testing.TB, train string, c Columns, model, test string) ([]float64, string) {
	t.Helper()
	p, err := NewProblem(read(t, train), c)
	if err != nil {
		t.Fatal(err)
	}
	rows, notes, err := p.Read(read(t, test))
	if err != nil {
		t.Fatal(err)
	}
	comparison, err := Compare(t.Context(), p, model)
	if err != nil {
		t.Fatal(err)
	}
	predictions, err := comparison.Predict(t.Context(), rows)
	if err != nil {
		t.Fatal(err)
	}
	return predictions, strings.Join(append(p.Notes, notes...), "\n")
}

func TestAutoFindsALinearLawAmongSkewedInputs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	table := func(rows int) (text string, idle []float64) {
		text = "user,system,wait,irq,idle"
		for range rows {
			text, idle = text+"\n", append(idle, 100)
			for range 4 {
				share := min(math.Exp(1.5*random.NormFloat64()), 24)
				text += fmt.Sprint(share, ",")
				idle[len(idle)-1] -= share
			}
			text += fmt.Sprint(idle[len(idle)-1] + 0.1*random.NormFloat64())
		}
		return text, idle
	}
	train, _ := table(50)
	test, want := table(100)
	got, _ := predict(t, train, Columns{Target: "idle"}, Auto, test)
	for i := range want {
		if !(math.Abs(got[i]-want[i]) < 0.3) {
			t.Fatalf("row %d: got %v, want %v", i, got[i], want[i])
		}
	}
}

func TestAutoLearnsTargetsOfEveryKind(t *testing.T) {
	for _, c := range []struct {
		name   string
		rows   int
		f      func(a, b float64) float64
		within float64
	}{
		{"negative", 30, func(a, b float64) float64 { return math.Sin(3*a) - 5*b }, 0.02},
		{"often zero", 40, func(a, b float64) float64 { return max(a-b, 0) }, 0.04},
		{"always zero", 10, func(_, _ float64) float64 { return 0 }, 0},
		{"constant", 10, func(_, _ float64) float64 { return 7 }, 1e-12},
		{"orders of magnitude", 30, func(a, b float64) float64 { return math.Exp(12*a - 9*b - 6) }, 0.02},
		{"tiny", 30, func(a, b float64) float64 { return 1e-12 * (a + b) }, 1e-14},
		{"large offset", 30, func(a, b float64) float64 { return 1e10 + a + b }, 0.01},
		{"fewest rows", minRows, func(a, b float64) float64 { return a + b }, 0.1},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, _ := predict(t, surface(c.rows, c.f), Columns{Target: "y"}, Auto, "a,b\n0.7,0.4")
			if want := c.f(0.7, 0.4); !(math.Abs(got[0]-want) <= c.within) {
				t.Errorf("got %g, want %g", got[0], want)
			}
		})
	}
}

func TestEveryModelAnswers(t *testing.T) {
	train := csv("a,model,y", 30, func(a, _ float64) string { return fmt.Sprint(a, ",", 2+a, ",", 2+1.1*a) })
	for _, model := range Models() {
		got, _ := predict(t, train, Columns{Target: "y", Analytical: "model"}, model, "model,a\n2.5,0.5")
		if !(math.Abs(got[0]-2.55) < 0.06) {
			t.Errorf("%s: got %g, want 2.55", model, got[0])
		}
	}
}

func TestAutoExtrapolatesWithTheAnalyticalModel(t *testing.T) {
	train := csv("load,model,y", 30, func(a, noise float64) string {
		return fmt.Sprint(a/2, ",", 1/(1-a/2), ",", (3+0.01*noise)/(1-a/2))
	})
	got, _ := predict(t, train, Columns{Target: "y", Analytical: "model"}, Auto, "load,model\n0.95,20")
	if !(math.Abs(got[0]/60-1) <= 0.25) {
		t.Errorf("got %g at twice the load seen, want about 60", got[0])
	}
}

func TestEnsemblesKeepAnalyticalAnswersWithinTheBounds(t *testing.T) {
	train := csv("load,model,y", 30, func(a, _ float64) string {
		return fmt.Sprint(a, ",", min(1/(1-a), 3), ",", min(1/(1-a), 3))
	})
	for model, want := range map[string][]float64{
		Auto: {0, 3}, blend: {0, 3}, knn: {0, 3}, hyboost: {0, 3}, probing: {0, 3}, analytical: {-10, 100},
	} {
		if got, _ := predict(t, train, Columns{Target: "y", Analytical: "model"}, model, "load,model\n1.1,-10\n0.99,100"); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", model, got, want)
		}
	}
}

func TestLaws(t *testing.T) {
	sequencer := queueing.Sequencer{First: 2e-4, Further: 4e-5, Fill: 2, Network: 1e-3, Timeout: 0.5}
	cluster := queueing.Scalability{Single: 900, Contention: 0.05, Coherency: 0.002}
	for _, c := range []struct {
		law, test string
		row       func(a, b float64) string
		want      float64
	}{
		{"sequencer=b,a", "a,b\n8,3000", func(a, b float64) string {
			return fmt.Sprint(1+int(20*a*a), ",", 12000*b, ",", sequencer.Latency(12000*b, 1+math.Floor(20*a*a)))
		}, sequencer.Latency(3000, 8)},
		{"scalability=b", "a,b\n1,100", func(_, b float64) string {
			return fmt.Sprint("1,", 1+int(20*b), ",", cluster.Throughput(1+math.Floor(20*b)))
		}, cluster.Throughput(100)},
	} {
		got, _ := predict(t, csv("a,b,y", 30, c.row), Columns{Target: "y", Law: c.law}, analytical, c.test)
		if !(math.Abs(got[0]/c.want-1) < 0.05) {
			t.Errorf("%s: got %g, want %g", c.law, got[0], c.want)
		}
	}
}

func TestUntidyColumnsAreUsedAndNoted(t *testing.T) {
	train := csv("run,site,disk,a,y", 40, func(a, b float64) string {
		if b < 0.5 {
			return fmt.Sprintf("run-%g,lab,SSD,%g,%g", b, a, a)
		}
		return fmt.Sprintf("run-%g,lab,HDD,%g,%g", b, a, a+10)
	}) + "\nlast,lab,ssd,0.5,"
	got, notes := predict(t, train, Columns{Target: "y"}, kernelName, "a,disk\n0.5,ssd\n,hdd\n0.5,tape")
	if !(math.Abs(got[0]-0.5) <= 0.05 && math.Abs(got[1]-10.5) <= 0.2) {
		t.Errorf("got %v, want about 0.5 and 10.5", got[:2])
	}
	for _, want := range []string{
		`"y" has no value on line 42`, `"run" holds text that hardly repeats`, `"site" never varies`,
		`"disk" holds categories`, `"a" has no number on line 3`, `"disk" has a rare or new category on line 4`,
	} {
		if !strings.Contains(notes, want) {
			t.Errorf("no note says %s:\n%s", want, notes)
		}
	}
}

func TestDatesAndIdentifiersAreLeftOut(t *testing.T) {
	for _, format := range []string{"2024-01-31 10:00:00.%06d", "31.01.2024 10:00:00,%06d", "Jan 31 2024 10:00:00.%06d", "3fa9c-%06d"} {
		train := csv("run;a;y", 20, func(a, b float64) string { return fmt.Sprintf(format+";%g;%g", int(1e6*b), a, a) })
		if _, notes := predict(t, train, Columns{Target: "y"}, ridge, "a\n0.5"); !strings.Contains(notes, `"run" holds text that hardly repeats`) {
			t.Errorf("%s: the notes are %q", format, notes)
		}
	}
}

func TestNoneIsACategoryAmongDeclaredNumbers(t *testing.T) {
	train := "@attribute limit {none,10,20}\n@attribute a real\n@attribute y real\n" + csv("@data", 30, func(a, b float64) string {
		return fmt.Sprintf([]string{"10,%g,10", "20,%g,20", "none,%g,90"}[int(3*b)], a)
	})
	if got, notes := predict(t, train, Columns{Target: "y"}, tree, "limit,a\nnone,0.5"); !(math.Abs(got[0]-90) <= 1) {
		t.Errorf("got %g, want 90\n%s", got[0], notes)
	}
}

func TestAnUnnamedFirstColumnIsNotedUnlessItNumbersTheRows(t *testing.T) {
	for first, want := range map[string]bool{"7": false, "": false, "0.5": true, "run-a": true} {
		train := csv(",a,y", 8, func(a, b float64) string { return fmt.Sprint(first, ",", a, ",", b) })
		if _, notes := predict(t, train, Columns{Target: "y"}, ridge, "a\n0.5"); strings.Contains(notes, "first column has no name") != want {
			t.Errorf("%q: the notes are %q", first, notes)
		}
	}
}

func TestBadTables(t *testing.T) {
	good, y := surface(8, math.Max), Columns{Target: "y"}
	for _, c := range []struct {
		table   string
		columns Columns
		want    string
	}{
		{good, Columns{Target: "latency"}, `--target: no column is named "latency"`},
		{good, Columns{Target: "y", Analytical: "model"}, `--analytical: no column is named "model"`},
		{good, Columns{Target: "y", Analytical: "y"}, `"y" is already named`},
		{good, Columns{Target: "y", Ignore: []string{"a", "b"}}, `no column to predict "y" from`},
		{good, Columns{Target: "y", Law: "sequencer=a"}, LawSyntax},
		{good, Columns{Target: "y", Law: "scalability=nodes"}, `--law: no column is named "nodes"`},
		{good, Columns{Target: "y", Law: "scalability=a", Analytical: "b"}, "use one of them"},
		{surface(8, func(a, _ float64) float64 { return -a }), Columns{Target: "y", Law: "scalability=a"}, "are positive in 0"},
		{good + "\n1,oops,3", y, `line 10, column "b": "oops"`},
		{good + "\n1,2,slow", y, `line 10, column "y": "slow"`},
		{good + "\n1,2e40,3", y, "beyond the limit"},
		{good + "\n1,,3", Columns{Target: "y", Analytical: "b"}, "every row needs the analytical model's answer"},
		{csv("a,y", 8, func(a, b float64) string { return fmt.Sprint(a, " ms,", b) }), y, ` ms" is not a number`},
		{csv("a,y", 8, func(a, b float64) string { return fmt.Sprint(a, " cores,", b) }), y, "--ignore leaves a column out"},
		{csv("a,y", 8, func(a, b float64) string { return fmt.Sprint("1m", 60*a, "s,", b) }), y, "--ignore leaves a column out"},
		{surface(5, math.Max), y, "too few rows: 5"},
		{"a,y" + strings.Repeat("\n1,2\n3,4", 10), y, "too few rows: 2 different"},
	} {
		if _, err := NewProblem(read(t, c.table), c.columns); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error = %v, want one with %s", err, c.want)
		}
	}
}

func TestPredictionsAreFiniteOnWildTables(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	values := []float64{0, 0, 1, 1, 2, 1e-300, 1e-9, 0.5, 1e9, 1e30, -1, -1e30}
	for round := range 30 {
		pool := values[:3+round%10]
		row := func(_, _ float64) string {
			draw := func() float64 { return pool[random.IntN(len(pool))] }
			return fmt.Sprint(draw(), ",", draw(), ",", draw(), ",", draw())
		}
		train := csv("a,b,model,y", 20, row)
		pool = values
		got, _ := predict(t, train, Columns{Target: "y", Analytical: "model"}, Auto, csv("a,b,model,y", 20, row))
		if i := slices.IndexFunc(got, func(y float64) bool { return math.IsNaN(y) || math.IsInf(y, 0) }); i >= 0 {
			t.Fatalf("prediction %d is %g after\n%s", i, got[i], train)
		}
	}
}

func TestBounds(t *testing.T) {
	inf := math.Inf(1)
	for _, c := range []struct {
		name      string
		y         []float64
		low, high float64
	}{
		{"any sign", []float64{-1, 2, 3}, -inf, inf},
		{"positive", []float64{1, 2, 3}, 0, inf},
		{"timeout", []float64{1, 2, 5, 5, 5}, 0, 5},
		{"floor", []float64{-1, -1, -1, 2, 3}, -1, inf},
		{"a few levels", slices.Repeat([]float64{1, 2, 3}, 9), 0, inf},
	} {
		if low, high := bounds(c.y); low != c.low || high != c.high {
			t.Errorf("%s: bounds = %g, %g, want %g, %g", c.name, low, high, c.low, c.high)
		}
	}
}

func TestOnlyValidationIsLimitedInRows(t *testing.T) {
	const all = 70_000
	counter := sampledInValidation(all, learnerFunc(func(d trainer.Data) trainer.Model { return constant(float64(len(d.Y))) }))
	for rows, want := range map[int]float64{100: 100, 56_000: 50_000, all: all} {
		if got := counter.Fit(trainer.Data{X: make([][]float64, rows), Y: make([]float64, rows)}).Predict(nil); got != want {
			t.Errorf("trained on %g of %d rows, want %g", got, rows, want)
		}
	}
}

func TestCompareStopsWhenCancelled(t *testing.T) {
	p, err := NewProblem(read(t, surface(3000, math.Max)), Columns{Target: "y", Analytical: "b"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Compare(ctx, p, Auto); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want %v", err, context.Canceled)
	}
}

// BenchmarkAuto compares every model on 500 rows of 12 inputs and an analytical column, and fits the winner.
func BenchmarkAuto(b *testing.B) {
	text := csv("a,b,c,d,e,f,g,h,i,j,k,l,model,y", 500, func(a, noise float64) string {
		var x [12]float64
		row := ""
		for j := range x {
			_, x[j] = math.Modf(a * math.Pow(7.3, float64(j)))
			row += fmt.Sprint(x[j], ",")
		}
		y := math.Exp(2*math.Sin(3*x[4]*x[6]) + x[8])
		return fmt.Sprint(row, y*(1+x[10]), ",", y*(1+0.3*noise))
	})
	for b.Loop() {
		predict(b, text, Columns{Target: "y", Analytical: "model"}, Auto, text)
	}
}
