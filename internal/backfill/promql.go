package backfill

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// replicaLabels tell apart copies of one series: from two jobs that scrape one target, or from a pair of servers.
const replicaLabels = "job, replica, prometheus_replica"

// builder writes the queries for some targets that are scraped equally often.
// An empty expression stands for one whose metrics the server does not have.
type builder struct {
	names    map[string]bool // that the server has
	matchers []string
	by       []string // the labels that a result keeps

	step, scrape time.Duration
	window       time.Duration // the operator's, for rates; zero to choose
	sampling     time.Duration // how often a daemon renews its own metrics
}

// oneOf matches a label against names from outside, which stay text.
func oneOf(label string, values ...string) string {
	values = slices.Compact(slices.Sorted(slices.Values(values)))
	if len(values) == 1 {
		return labelName(label) + "=" + strconv.Quote(values[0])
	}
	for i, v := range values {
		values[i] = regexp.QuoteMeta(v)
	}
	return labelName(label) + "=~" + strconv.Quote(strings.Join(values, "|"))
}

var plainName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)

// labelName quotes a name that needs it, as only Prometheus 3 has them.
func labelName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

func (b builder) with(matchers ...string) builder {
	b.matchers = slices.Concat(b.matchers, matchers)
	return b
}

func (b builder) keeping(labels ...string) builder {
	b.by = slices.Concat(b.by, labels)
	return b
}

// selector selects the first of some spellings of a metric that the server has.
func (b builder) selector(spellings ...string) string {
	i := slices.IndexFunc(spellings, func(name string) bool { return b.names[name] })
	if i < 0 {
		return ""
	}
	matchers := slices.DeleteFunc(slices.Concat([]string{oneOf("__name__", spellings[i])}, b.matchers), func(m string) bool { return m == "" })
	return "{" + strings.Join(matchers, ",") + "}"
}

func over(function, selector string, window time.Duration) string {
	if selector == "" {
		return ""
	}
	return function + "(" + selector + "[" + duration(window) + "])"
}

// aggregate applies sum, max or count, and counts a series once however many copies there are.
func (b builder) aggregate(operator, expression string) string {
	if expression == "" {
		return ""
	}
	return operator + " by (" + b.grouping() + ") (max without (" + replicaLabels + ") (" + expression + "))"
}

func (b builder) grouping() string {
	var by []string
	for _, label := range slices.Compact(slices.Sorted(slices.Values(b.by))) {
		by = append(by, labelName(label))
	}
	return strings.Join(by, ", ")
}

// scrapedOften reports whether a row has several values that come this often.
func (b builder) scrapedOften(every time.Duration) bool { return 2*every <= b.step }

// rates gives a counter's rise a second over each row. The window takes in the last
// scrape of the row before, so that no rise is lost, and no more, so that none is smoothed.
func (b builder) rates(selector string) string {
	switch {
	case b.window > 0:
		return over("irate", selector, b.window)
	case b.scrapedOften(b.scrape):
		return over("rate", selector, b.step+b.scrape-time.Millisecond)
	}
	return over("irate", selector, b.scrape*5/2)
}

func (b builder) latest(selector string) string {
	return over("last_over_time", selector, b.scrape*3/2)
}

func (b builder) means(selector string) string {
	if !b.scrapedOften(max(b.scrape, b.sampling)) {
		return b.latest(selector)
	}
	return over("avg_over_time", selector, b.step-time.Millisecond)
}

// rate adds up the rates of a counter.
func (b builder) rate(spellings ...string) string {
	return b.aggregate("sum", b.rates(b.selector(spellings...)))
}

// mean adds up the means of a gauge.
func (b builder) mean(spellings ...string) string {
	return b.aggregate("sum", b.means(b.selector(spellings...)))
}

// last gives a gauge as it was at the end of each row.
func (b builder) last(spellings ...string) string {
	return b.aggregate("max", b.latest(b.selector(spellings...)))
}

// weighted is mean for a gauge that describes requests, so that each request counts once.
func (b builder) weighted(name, weight string) string {
	v, w, every := b.selector(name), b.selector(weight), max(b.scrape, b.sampling)
	if v == "" || w == "" || !b.scrapedOften(every) {
		return b.mean(name)
	}
	steps := "[" + duration(b.step-time.Millisecond) + ":" + duration(every) + "]"
	// A stopped service has an availability and no requests.
	return b.aggregate("max", "sum_over_time(("+v+" * "+w+")"+steps+") / (sum_over_time(("+w+" and "+v+")"+steps+") > 0) or "+b.means(v))
}

// binary applies an operator to two expressions, if the server has both.
func binary(left, operator, right string) string {
	if left == "" || right == "" {
		return ""
	}
	return "(" + left + ") " + operator + " (" + right + ")"
}

// either gives the first of some expressions that has a value.
func either(expressions ...string) string {
	expressions = slices.DeleteFunc(expressions, func(e string) bool { return e == "" })
	if len(expressions) < 2 {
		return strings.Join(expressions, "")
	}
	return "(" + strings.Join(expressions, ") or (") + ")"
}

// total adds up those of some expressions that have a value.
func (b builder) total(expressions ...string) string {
	for i, e := range expressions {
		if e != "" {
			expressions[i] = "label_replace(" + e + `, "term", "` + strconv.Itoa(i) + `", "", "")`
		}
	}
	return b.aggregate("sum", either(expressions...))
}

// positive leaves out the zeros that exporters give for what they do not know.
func positive(expression string) string { return binary(expression, ">", "0") }
