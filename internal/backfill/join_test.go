package backfill

import "testing"

func TestASuggestedFlagIsOneWordToAShell(t *testing.T) {
	for text, want := range map[string]string{
		"db:8080=HOST/db": "db:8080=HOST/db", "[2001:db8::1]:80=VM": "'[2001:db8::1]:80=VM'", "a=HOST/it's $(id)": `'a=HOST/it'\''s $(id)'`,
	} {
		if got := shellWord(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
