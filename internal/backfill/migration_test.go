package backfill

import (
	"strings"
	"testing"
	"time"
)

func TestDomainsOfOneNameAreToldApart(t *testing.T) {
	// Each domain is its UUID or "?", and then "x" for each 15 minutes in which it ran.
	// Each VM is the host that it is on in each of them.
	for name, c := range map[string]struct{ domains, want string }{
		"side by side":           {"?xxxxxx ?xxxxxx", "000000 111111"},
		"a migration":            {"?xxxx.. ?..xxxx", "000111"},
		"there and back":         {"?xx..xx ?.xxxx.", "011100"},
		"a failed migration":     {"?xxxxxx ?..x...", "000000"},
		"a second one is made":   {"?xxxxxx ?....xx", "000000 ....11"},
		"one of two is deleted":  {"?xx.... ?xxxxxx", "00.... 111111"},
		"one of two migrates":    {"?xxxxxx ?xxx... ?...xxx", "000000 111222"},
		"other UUIDs":            {"Axxx... B...xxx", "000... ...111"},
		"a clone with its UUID":  {"Axxxxxx Axxxxxx", "000000 111111"},
		"a definition left over": {"?...... ?xxxxxx", "111111"},
		"off for a long time":    {"?x" + strings.Repeat(".", 31) + " ?" + strings.Repeat(".", 31) + "x", "0" + strings.Repeat(".", 31) + " " + strings.Repeat(".", 31) + "1"},
	} {
		var same []*domainOnHost
		for i, text := range strings.Fields(c.domains) {
			s := &domainOnHost{host: &host{name: string(rune('0' + i))}, uuid: strings.Trim(text[:1], "?")}
			for _, r := range text[1:] {
				s.running = append(s.running, r == 'x')
			}
			same = append(same, s)
		}
		var got []string
		for _, vm := range identify(same, grid{step: 15 * time.Minute, rows: len(same[0].running)}) {
			text := ""
			for _, s := range vm.at {
				if s == nil {
					text += "."
				} else {
					text += s.host.name
				}
			}
			got = append(got, text)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
