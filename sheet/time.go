package sheet

import (
	"math"
	"strings"
	"time"
)

// The conventions of Times.
const (
	dayFirst = iota
	monthFirst
)

// lastSecond, in 2200, is the latest time that is believed.
const lastSecond = 7258118400

// Times parses the time column of one file into Unix seconds. Whether
// 01/02/2024 is in January is settled by the other dates, which may come later.
type Times struct {
	order  convention
	layout string // the last that fitted, of those that are never ambiguous
}

// Parse stores a cell's time in *dst. A later call may correct *dst, so it
// must stay in place until Finish. A time without a zone is UTC.
func (t *Times) Parse(dst *float64, cell Cell) error {
	readings := t.read(cell.Text)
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
		return t.order.doubt.Errorf("may have the day or the month first, and no other date settles it; write dates like 2024-01-31")
	}
	return nil
}

func (t *Times) read(text string) [2]reading {
	if strings.HasPrefix(text, "20") && (len(text) == 12 || len(text) == 14) {
		// As milliseconds, 202401310930 would be in 1976.
		if r := readLayout("20060102150405"[:len(text)], text); r.ok {
			return [2]reading{r, r}
		}
	}
	if r := readEpoch(text); r.ok {
		return [2]reading{r, r}
	}
	text = tidyDate(text)
	if r := readLayout(t.layout, text); r.ok {
		return [2]reading{r, r}
	}
	for _, date := range []string{"2006-1-2", "2006/1/2", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "Jan 2 2006", "2 January 2006", "January 2 2006"} {
		if r, layout := readDate(text, date); r.ok {
			t.layout = layout
			return [2]reading{r, r}
		}
	}
	day, _ := readDate(text, "2/1/2006", "2-1-2006")
	month, _ := readDate(text, "1/2/2006", "1-2-2006")
	return [2]reading{day, month}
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

// tidyDate leaves one space between the parts of a date, and "Z" for UTC.
func tidyDate(text string) string {
	text = strings.Join(strings.Fields(strings.ReplaceAll(strings.ToUpper(text), ", ", " ")), " ")
	if len(text) > 10 && text[10] == 'T' && allDigits(text[:4]) {
		text = text[:10] + " " + text[11:]
	}
	for _, utc := range []string{" +0000 UTC", " UTC", " GMT"} {
		if rest, ok := strings.CutSuffix(text, utc); ok {
			return rest + "Z"
		}
	}
	return text
}

// readDate tries each layout of a date with every layout of a clock and a zone.
func readDate(text string, dates ...string) (reading, string) {
	for _, date := range dates {
		if r := readLayout(date, text); r.ok {
			return r, date
		}
		// The clock begins at the last space before the first colon.
		beforeColon, _, _ := strings.Cut(text, ":")
		if !readLayout(date, text[:max(0, strings.LastIndexByte(beforeColon, ' '))]).ok {
			continue
		}
		for _, clock := range []string{" 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
				if r := readLayout(date+clock+zone, text); r.ok {
					return r, date + clock + zone
				}
			}
		}
	}
	return reading{}, ""
}

func readLayout(layout, text string) reading {
	t, err := time.Parse(layout, text)
	if err != nil || layout == "" {
		return reading{}
	}
	return reading{float64(t.Unix()) + float64(t.Nanosecond())/1e9, true}
}
