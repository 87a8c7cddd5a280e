package sheet

import (
	"cmp"
	"math"
	"strings"
	"time"
)

// The notations of Times.
const (
	dayFirst = iota
	monthFirst
)

// lastSecond, in 2200, is the latest time that is believed.
const lastSecond = 7258118400

// Times parses the time column of one file into Unix seconds. Whether
// 01/02/2024 is in January is settled by the other dates, which may come later.
type Times struct{ order notation }

// Parse stores a cell's time in *dst. A later call may correct *dst, so it
// must stay in place until Finish. A time without a zone is UTC.
func (t *Times) Parse(dst *float64, cell Cell) error {
	readings := readTime(cell.Text)
	if !readings[dayFirst].ok && !readings[monthFirst].ok {
		return cell.Errorf("is not a time; write Unix seconds or RFC 3339, such as 2024-01-31T09:30:00Z")
	}
	if earlier, ok := t.order.store(dst, cell, readings); !ok {
		return cell.Errorf("and %s on line %d disagree on whether the day comes first; write dates like 2024-01-31", Quote(earlier.Text), earlier.Line)
	}
	if *dst < 0 || *dst > lastSecond {
		return cell.Errorf("is not between 1970 and 2200; write Unix seconds or RFC 3339")
	}
	return nil
}

// Finish returns an error if the file left the meaning of a date open.
func (t *Times) Finish() error {
	if t.order.unsettled() {
		return t.order.firstAmbiguous.Errorf("may have the day or the month first, and no other date settles it; write dates like 2024-01-31")
	}
	return nil
}

func readTime(text string) [2]reading {
	r := reading{}
	if strings.HasPrefix(text, "20") && (len(text) == 12 || len(text) == 14) {
		r = readLayouts(text, "20060102150405"[:len(text)]) // as milliseconds, 202401310930 would be in 1976
	}
	if r = cmp.Or(r, readEpoch(text)); r.ok {
		return [2]reading{r, r}
	}
	date, clock := splitDate(text)
	read := func(layouts ...string) reading {
		if day := readLayouts(date, layouts...); day.ok && clock.ok {
			return reading{day.value + clock.value, true}
		}
		return reading{}
	}
	if r = read("2006-1-2", "2006/1/2", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "Jan 2 2006", "2 January 2006", "January 2 2006"); r.ok {
		return [2]reading{r, r}
	}
	return [2]reading{read("2/1/2006", "2-1-2006"), read("1/2/2006", "1-2-2006")}
}

// readEpoch tells seconds from milli-, micro- and nanoseconds by their size.
func readEpoch(text string) reading {
	readings := readNumber(text)
	r := readings[decimalPoint]
	if !r.ok {
		r = readings[decimalComma]
	}
	for i := 0; i < 3 && math.Abs(r.value) >= 1e11; i++ {
		r.value /= 1000
	}
	return r
}

// splitDate returns the text of a date, and the seconds from its midnight in UTC to the time that follows it.
func splitDate(text string) (date string, clock reading) {
	date, clock = strings.ToUpper(text), reading{0, true}
	if beforeColon, _, found := strings.Cut(date, ":"); found {
		at := strings.LastIndexAny(beforeColon, " T") + 1
		rest := strings.TrimSuffix(strings.TrimSuffix(strings.Join(strings.Fields(date[at:]), ""), "UTC"), "GMT")
		date, clock = date[:max(0, at-1)], reading{}
		for _, layout := range []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"} {
			layout = "2006 " + layout
			if clock = readLayouts("1970 "+rest, layout, layout+"Z07:00", layout+"Z0700", layout+"Z07"); clock.ok {
				break
			}
		}
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(date, ",", " ")), " "), clock
}

// readLayouts returns the Unix seconds by the first layout that fits.
func readLayouts(text string, layouts ...string) reading {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return reading{float64(t.Unix()) + float64(t.Nanosecond())/1e9, true}
		}
	}
	return reading{}
}
