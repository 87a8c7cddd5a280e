package settings

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestGlob(t *testing.T) {
	for _, tc := range []struct {
		glob Glob
		name string
		want bool
	}{
		{"shop/*", "shop/a/b", true}, {"*/default", "shop/default", true}, {"a*b*c", "abbc", true}, {"*", "", true},
		{"shop", "shop/a", false}, {"ab*bc", "abc", false}, {"a*x*c", "abc", false},
	} {
		if got := tc.glob.Match(tc.name); got != tc.want {
			t.Errorf("%q on %q: %v", tc.glob, tc.name, got)
		}
	}
}

func TestSelector(t *testing.T) {
	line := map[string]string{"code": "503", "path": `/a,"b"}`}
	for text, want := range map[string]bool{
		`up`: true, `up{}`: true, `up{code="503"}`: true, `up{code!="503"}`: false, ` up { code =~ '5\d\d' , } `: true,
		`up{code=~"5"}`: false, `up{code=~"4..|50"}`: false, `up{code!~"2.."}`: true, `up{absent=""}`: true, `up{absent=~".+"}`: false,
		`up{path="/a,\"b\"}",code="503"}`: true, `up{path=~"/a.*",code="200"}`: false,
	} {
		var s Selector
		if err := s.UnmarshalText([]byte(text)); err != nil || s.Metric != "up" {
			t.Errorf("%s: %+v, %v", text, s, err)
		} else if got := s.Matchers.Match(func(name string) string { return line[name] }); got != want {
			t.Errorf("%s: %v", text, got)
		}
	}
}

func FuzzSelector(f *testing.F) {
	f.Add(`up{a="b",c!~'d|\d'}`)
	f.Fuzz(func(t *testing.T, text string) {
		var s, again Selector
		if s.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := again.UnmarshalText([]byte(s.String())); err != nil || again.String() != s.String() {
			t.Errorf("%s reads back as %s, %v", s, again, err)
		}
	})
}

func FuzzGlob(f *testing.F) {
	f.Add("shop/*a*t", "shop/cart")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		same, err := regexp.Compile("^(?s:" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + ")$")
		if err != nil || !utf8.ValidString(name) {
			t.Skip()
		}
		if got := Glob(pattern).Match(name); got != same.MatchString(name) {
			t.Errorf("Match is %v, unlike that of %v", got, same)
		}
	})
}

func FuzzDuration(f *testing.F) {
	f.Add("1d 2h")
	f.Add("1.5s")
	f.Fuzz(func(t *testing.T, text string) {
		var d Duration
		if d.UnmarshalText([]byte(text)) == nil && d < 0 {
			t.Errorf("it reads as %d", d)
		}
	})
}
