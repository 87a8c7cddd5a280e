package capacity

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	weekDays = 7

	leastSeasonalDays = 12 // two weeks of history have no more whole days
	longDays          = 56 // the most that a trend is fitted to
	recentDays        = 21 // and those that it rests on if it has changed lately

	trendSignificance = 1e-4  // the chance that noise alone passes for a trend
	leastSlope        = 0.001 // a day, as a share of the level
	// trendDrift is how far growth strays from its own past, as a standard deviation and a share of it.
	trendDrift = 0.1
)

// dailyPeak is the highest value of one day.
type dailyPeak struct {
	day    float64 // since 1970, with the time of day
	log    float64 // of the value
	phase  int     // the day of the week, or zero without a season
	weight float64
}

// growth is a law of growth with one parameter. It returns the logarithm of the
// growth over some days, and its derivative by the parameter.
type growth func(rate, days float64) (log, derivative float64)

func compound(rate, days float64) (log, derivative float64) { return rate * days, days }

func straight(rate, days float64) (log, derivative float64) {
	level := max(1+rate*days, 0.01)
	return math.Log(level), days / level
}

// curve is daily peaks as a level for each day of the week, times a law of growth.
type curve struct {
	law              growth
	rate, rateError  float64
	centre           float64           // the day that growth is counted from
	levels           [weekDays]float64 // logarithms; -Inf for a day that was not seen
	squares          float64           // of the weighted residuals
	noise            float64           // of one day's logarithm
	levelError       float64
	degreesOfFreedom float64
}

// fitCurve fits by Gauss-Newton steps of weighted least squares on logarithms.
func fitCurve(days []dailyPeak, law growth, centre float64) curve {
	c := curve{law: law, centre: centre}
	residuals, slopes := make([]float64, len(days)), make([]float64, len(days))
	var spread float64
	for round := range 5 {
		for i, d := range days {
			grown, slope := law(c.rate, d.day-centre)
			residuals[i], slopes[i] = d.log-grown, slope
		}
		c.levels = removeSeason(days, residuals)
		removeSeason(days, slopes)
		var along float64
		spread = 1e-12
		for i, d := range days {
			along, spread = along+d.weight*slopes[i]*residuals[i], spread+d.weight*slopes[i]*slopes[i]
		}
		if round < 4 {
			c.rate += along / spread
		}
	}
	var weight, lagged float64
	c.squares, c.degreesOfFreedom = 1e-8, float64(len(days)-1)
	for i, d := range days {
		weight, c.squares = weight+d.weight, c.squares+d.weight*residuals[i]*residuals[i]
		if i > 0 {
			lagged += math.Sqrt(d.weight*days[i-1].weight) * residuals[i] * residuals[i-1]
		}
	}
	for _, level := range c.levels {
		if !math.IsInf(level, -1) {
			c.degreesOfFreedom--
		}
	}
	// Autocorrelated residuals make the standard errors larger.
	together := min(max(lagged/c.squares+2/float64(len(days)), 0), 0.9)
	inflation := (1 + together) / (1 - together)
	c.noise = math.Sqrt(c.squares / max(1, c.degreesOfFreedom))
	c.rateError, c.levelError = c.noise*math.Sqrt(inflation/spread), c.noise*math.Sqrt(inflation/weight)
	return c
}

// removeSeason subtracts from values the weighted mean of their day of the week, and returns those means.
func removeSeason(days []dailyPeak, values []float64) (means [weekDays]float64) {
	var weights [weekDays]float64
	for i, d := range days {
		means[d.phase], weights[d.phase] = means[d.phase]+d.weight*values[i], weights[d.phase]+d.weight
	}
	for phase, w := range weights {
		if means[phase] /= w; w == 0 {
			means[phase] = math.Inf(-1)
		}
	}
	for i, d := range days {
		values[i] -= means[d.phase]
	}
	return means
}

// trend is growth that is statistically significant, as a weighted mix of compound and linear growth.
type trend struct {
	curves  [2]curve
	weight  float64           // of the first
	latest  [weekDays]float64 // the last peak of each day of the week, whose time of day the next ones keep
	period  int
	today   float64
	horizon float64 // days past today for which it is trusted
}

// findTrend returns nil unless the daily peaks rise steadily. A single step, as
// after a release, is no trend. With a period of 1 there is no weekly season.
func findTrend(days []dailyPeak, period int, today float64) *trend {
	least := min(leastSeasonalDays, period+6)
	days = days[max(0, len(days)-longDays):]
	if len(days) < least {
		return nil
	}
	days = weighDays(days)
	t := &trend{period: period, today: today, horizon: min(26*weekDays, 3*(today-days[0].day))}
	t.fit(days)
	if len(days) > recentDays+weekDays {
		recent := *t
		recent.fit(days[len(days)-recentDays:])
		now, was := recent.growthAt(today), t.growthAt(today)
		if math.Abs(now-was) > 4*recent.curves[0].rateError+0.3*math.Abs(was) {
			*t, days = recent, days[len(days)-recentDays:]
		}
	}
	best := slices.MinFunc(t.curves[:], func(a, b curve) int { return cmp.Compare(a.squares, b.squares) })
	if at, squares := bestStep(days); squares < best.squares {
		return findTrend(days[at:], period, today)
	}
	if best.degreesOfFreedom < 3 || best.rate < leastSlope || best.rate < best.rateError*studentQuantile(1-trendSignificance, best.degreesOfFreedom) {
		return nil
	}
	return t
}

func studentQuantile(p, freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(p)
}

func (t *trend) fit(days []dailyPeak) {
	var centre float64
	for _, d := range days {
		centre, t.latest[d.phase] = centre+d.day/float64(len(days)), d.day
	}
	t.curves = [2]curve{fitCurve(days, compound, centre), fitCurve(days, straight, centre)}
	t.weight = 1 / (1 + math.Pow(t.curves[0].squares/t.curves[1].squares, t.curves[0].degreesOfFreedom/2))
}

// bestStep returns the day from which a step, and no growth, explains the peaks best, and its squared error.
func bestStep(days []dailyPeak) (at int, squares float64) {
	step := func(size, since float64) (log, derivative float64) {
		if since < 0 {
			return 0, 0
		}
		return size, 1
	}
	squares = math.Inf(1)
	for i := 1; i < len(days); i++ {
		if c := fitCurve(days, step, days[i].day); c.squares < squares {
			at, squares = i, c.squares
		}
	}
	return at, squares
}

// weighDays leaves out the days that are far from the rest, such as holidays and
// incidents, and gives the busy days of the week the most weight.
func weighDays(days []dailyPeak) []dailyPeak {
	const far, leastNoise = 5, 0.01
	var slopes []float64
	for i, a := range days {
		for _, b := range days[i+1:] {
			if a.phase == b.phase {
				slopes = append(slopes, (b.log-a.log)/(b.day-a.day))
			}
		}
	}
	slope := median(slopes) // Sen's estimator
	var byPhase [weekDays][]float64
	for _, d := range days {
		byPhase[d.phase] = append(byPhase[d.phase], d.log-slope*(d.day-days[0].day))
	}
	levels, top := [weekDays]float64{}, math.Inf(-1)
	for phase, values := range byPhase {
		if len(values) > 0 {
			levels[phase] = median(values)
			top = max(top, levels[phase])
		}
	}
	errors := make([]float64, len(days))
	for i, d := range days {
		errors[i] = math.Abs(d.log - slope*(d.day-days[0].day) - levels[d.phase])
	}
	limit := far * max(1.5*median(errors), leastNoise)
	var kept []dailyPeak
	for i, d := range days {
		if d.weight = math.Exp(2 * (levels[d.phase] - top)); errors[i] <= limit && d.weight > 0 {
			kept = append(kept, d)
		}
	}
	return kept
}

// median returns zero for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
