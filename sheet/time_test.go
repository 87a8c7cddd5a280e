package sheet

import (
	"math"
	"slices"
	"testing"
)

func parseTimes(texts ...string) ([]float64, error) {
	var times Times
	seconds := make([]float64, len(texts))
	for i, text := range texts {
		if err := times.Parse(&seconds[i], Cell{text, i + 2, "time"}); err != nil {
			return nil, err
		}
	}
	return seconds, times.Finish()
}

func spellingsOfOneTime() []string {
	return []string{
		"1706707800", "1706707800.0", "1706707800,0", "1,706,707,800", "1.7067078e9",
		"1706707800000", "1706707800000000", "1706707800000000000", "202401311330", "20240131133000",
		"2024-01-31T13:30:00Z", "2024-01-31t13:30:00.000z", "2024-01-31 13:30:00", "2024-01-31 13:30",
		"2024-01-31T19:00:00+05:30", "2024-01-31T08:30:00-0500", "2024-01-31 14:30:00+01", "2024-01-31 14:30:00 +0100",
		"2024-01-31 13:30:00 UTC", "2024-01-31 13:30:00 +0000 UTC", "2024/01/31 13:30:00",
		"31.01.2024 13:30", "31/01/2024 13:30:00", "31-01-2024 13:30", "1/31/2024, 1:30:00 pm",
		"31 Jan 2024 13:30", "31-Jan-2024 13:30:00", "January 31, 2024 1:30 PM",
	}
}

func TestTimeSpellings(t *testing.T) {
	for _, text := range spellingsOfOneTime() {
		if got, err := parseTimes(text, text); err != nil || !slices.Equal(got, []float64{1706707800, 1706707800}) {
			t.Errorf("%q: got %.0f, %v", text, got, err)
		}
	}
}

func TestAnotherDateSettlesTheOrder(t *testing.T) {
	const jan1, jan2, jan13, day = 1704067200, 1704153600, 1705104000, 86400
	for _, texts := range [][]string{
		{"01/01/2024", "02/01/2024", "13/01/2024", "03/01/2024"},
		{"1/1/2024", "1/2/2024", "1/13/2024", "1/3/2024"},
	} {
		if got, err := parseTimes(texts...); err != nil || !slices.Equal(got, []float64{jan1, jan2, jan13, jan2 + day}) {
			t.Errorf("%q: got %.0f, %v", texts, got, err)
		}
	}
}

func TestTimeRefusals(t *testing.T) {
	const notTime = " is not a time; write Unix seconds or RFC 3339, such as 2024-01-31T09:30:00Z"
	for want, texts := range map[string][]string{
		`line 2, column "time": ""` + notTime:                     {""},
		`line 2, column "time": "13:30"` + notTime:                {"13:30"},
		`line 2, column "time": "24/01/31"` + notTime:             {"24/01/31"},
		`line 2, column "time": "2024-02-30"` + notTime:           {"2024-02-30"},
		`line 2, column "time": "2024-01-31 13:30 CST"` + notTime: {"2024-01-31 13:30 CST"},

		`line 2, column "time": "-5" is not between 1970 and 2200; write Unix seconds or RFC 3339`:                                            {"-5"},
		`line 3, column "time": "01/02/2024" may have the day or the month first, and no other date settles it; write dates like 2024-01-31`:  {"01/01/2024", "01/02/2024"},
		`line 3, column "time": "01/13/2024" and "13/01/2024" on line 2 disagree on whether the day comes first; write dates like 2024-01-31`: {"13/01/2024", "01/13/2024"},
	} {
		if _, err := parseTimes(texts...); err == nil || err.Error() != want {
			t.Errorf("%q:\n got %v\nwant %s", texts, err, want)
		}
	}
}

func FuzzTimes(f *testing.F) {
	for _, text := range spellingsOfOneTime() {
		f.Add(text, "01/02/2024")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		seconds, err := parseTimes(first, second)
		for _, s := range seconds {
			if err == nil && (s < 0 || s > lastSecond || math.IsNaN(s)) {
				t.Fatalf("accepted %v", s)
			}
		}
	})
}
