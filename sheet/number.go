package sheet

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// The notations of Numbers.
const (
	decimalPoint = iota
	decimalComma
)

// Numbers parses the numbers of one file. Whether 1,234 is about one or about
// a thousand is settled by the file's other numbers, which may come later.
type Numbers struct {
	mark                notation
	separator           rune
	firstAmbiguousComma Cell // the first cell like 1,234
}

// Parse stores a cell's finite value in *dst, or NaN if it is missing. A later
// call may correct *dst, so it must stay in place until Finish.
func (n *Numbers) Parse(dst *float64, cell Cell) error {
	if n.mark.proven(decimalPoint) || !strings.ContainsAny(cell.Text, ".,") {
		if v, err := strconv.ParseFloat(cell.Text, 64); err == nil && !math.IsInf(v, 0) {
			*dst = v
			return nil
		}
	}
	readings := readNumber(cell.Text)
	switch {
	case math.IsInf(readings[decimalPoint].value, 0) || math.IsInf(readings[decimalComma].value, 0):
		return cell.Errorf("is infinite; leave the cell empty if the value is unknown")
	case readings[decimalPoint].ok || readings[decimalComma].ok:
	case IsMissing(cell.Text):
		*dst = math.NaN()
		return nil
	default:
		return cell.Errorf("is not a number; write digits without a unit, or leave the cell empty")
	}
	if n.separator == ',' && readings[decimalPoint].ok && strings.Contains(cell.Text, ".") {
		readings[decimalComma] = reading{} // between commas, 1.234 is never a thousand
	}
	if earlier, ok := n.mark.store(dst, cell, readings); !ok {
		return cell.Errorf("and %s on line %d disagree on the decimal mark; use one throughout", Quote(earlier.Text), earlier.Line)
	}
	if n.mark.unsettled() && n.firstAmbiguousComma.Text == "" && strings.Contains(cell.Text, ",") {
		n.firstAmbiguousComma = cell
	}
	return nil
}

// Finish returns an error if the file left the meaning of a number open.
// 1.234 is taken at face value unless the separator is a semicolon.
func (n *Numbers) Finish() error {
	cell := n.firstAmbiguousComma
	if n.separator == ';' {
		cell = n.mark.firstAmbiguous
	}
	if !n.mark.unsettled() || cell.Text == "" {
		return nil
	}
	whole := strings.NewReplacer(",", "", ".", "").Replace(cell.Text)
	return cell.Errorf("may be a fraction or thousands, and no other number settles it; write %s0 or %s", cell.Text, whole)
}

func isNumber(text string) bool {
	if v, err := strconv.ParseFloat(text, 64); err == nil {
		return !math.IsNaN(v)
	}
	readings := readNumber(text)
	return readings[decimalPoint].ok || readings[decimalComma].ok
}

func readNumber(text string) [2]reading {
	if rest, ok := strings.CutPrefix(text, "−"); ok {
		text = "-" + rest
	}
	return [2]reading{readWith(text, "."), readWith(text, ",")}
}

func readWith(text, decimal string) reading {
	whole, fraction, hasFraction := strings.Cut(text, decimal)
	if i := strings.IndexFunc(whole, isThousandsMark); i >= 0 {
		var ok bool
		if whole, ok = ungroup(whole, i); !ok {
			return reading{}
		}
	}
	if hasFraction {
		whole += "." + fraction
	}
	v, err := strconv.ParseFloat(whole, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || math.IsNaN(v) {
		return reading{}
	}
	return reading{v, true}
}

func isThousandsMark(r rune) bool {
	return (r < '0' || r > '9') && strings.ContainsRune(".,'’ \u00a0\u202f", r)
}

// ungroup removes the thousands mark, which is first found at index i, from a
// whole number whose digits are properly grouped in threes.
func ungroup(whole string, i int) (string, bool) {
	lead := strings.TrimLeft(whole[:i], "+-")
	if len(lead) < 1 || len(lead) > 3 || lead[0] == '0' || !allDigits(lead) {
		return "", false
	}
	_, n := utf8.DecodeRuneInString(whole[i:])
	mark := whole[i : i+n]
	for group := range strings.SplitSeq(whole[i+n:], mark) {
		if len(group) != 3 || !allDigits(group) {
			return "", false
		}
	}
	return strings.ReplaceAll(whole, mark, ""), true
}

func allDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// IsQuantity reports whether text begins as a number does, as "12", "-0.5" and "12 ms" do.
func IsQuantity(text string) bool {
	text = strings.TrimLeft(text, "+-−.,")
	return text != "" && allDigits(text[:1])
}

// IsMeasurement reports whether text is a number with any unit or none, such as
// "3 cores", or a duration such as "1m30s". A date, an address or a hash is not.
func IsMeasurement(text string) bool {
	_, err := time.ParseDuration(text)
	return err == nil || isNumber(toLastDigit(text))
}

func toLastDigit(text string) string {
	return strings.TrimRightFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// hasUnit reports whether text is a number with a common unit, such as "12 ms".
func hasUnit(text string) bool {
	number := toLastDigit(text)
	switch strings.ToLower(strings.TrimSpace(text[len(number):])) {
	case "%", "ns", "us", "µs", "μs", "ms", "s", "sec", "min", "h", "/s", "req/s", "rps", "tps",
		"b", "kb", "mb", "gb", "tb", "kib", "mib", "gib", "tib", "kb/s", "mb/s", "mbps", "gbps", "mhz", "ghz":
		return isNumber(number)
	}
	return false
}
