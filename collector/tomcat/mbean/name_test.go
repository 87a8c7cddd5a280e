package mbean

import "testing"

func TestParse(t *testing.T) {
	for _, s := range []string{
		`Catalina:type=DataSource,name="a,b=\"c\":d",context=/shop`,
		`Catalina:context="/shop",name="a,b=\"c\":d",type=DataSource`,
	} {
		n, err := Parse(s)
		if err != nil || n.Domain != "Catalina" || n.Pattern || n.Key("name") != `a,b="c":d` || n.Key("context") != "/shop" || n.Key("host") != "" {
			t.Errorf("%s: %+v, %v", s, n, err)
		}
	}
	for _, s := range []string{"*:a=b", "d:*", "d:a=b,*", "d:*,a=b", "d:a=b?", `d:a="b*"`} {
		if n, err := Parse(s); err != nil || !n.Pattern {
			t.Errorf("%s is a pattern: %+v, %v", s, n, err)
		}
	}
	for _, s := range []string{"", "d", "d:", "d:a", "d:=b", "d:a=b,", "d:a=b,a=c", "d:a=b=c", `d:a="b`, `d:a="b"c`, `d:a="\x"`} {
		if _, err := Parse(s); err == nil {
			t.Errorf("accepted %q", s)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`d:a="b\"\n,*",c=d,*`)
	f.Fuzz(func(t *testing.T, s string) {
		_, _ = Parse(s)
		if n, err := Parse("d:k=" + Quote(s) + ",l=m"); err != nil || n.Pattern || n.Key("k") != s || n.Key("l") != "m" {
			t.Errorf("%q came back as %+v, %v", s, n, err)
		}
	})
}
