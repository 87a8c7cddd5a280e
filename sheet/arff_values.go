package sheet

import (
	"fmt"
	"strings"
	"unicode"
)

// cutWord returns the first word in lower case, and the rest.
func cutWord(text string) (word, rest string) {
	i := strings.IndexFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '%' })
	if i < 0 {
		i = len(text)
	}
	return strings.ToLower(text[:i]), strings.TrimSpace(text[i:])
}

// cutValues reads at least one value, and more after commas or white space,
// up to a brace, a comment or the end.
func cutValues(text string) (values []string, rest string, err error) {
	for {
		value, rest, err := cutValue(text, ", \t{}")
		if err != nil {
			return nil, "", err
		}
		values = append(values, value)
		if rest == "" || rest[0] == '{' || rest[0] == '}' {
			return values, rest, nil
		}
		text = strings.TrimPrefix(rest, ",")
	}
}

// cutValue reads a quoted value, or a bare one up to one of stops. The rest
// has no leading space, and is empty if it is a comment.
func cutValue(text, stops string) (value, rest string, err error) {
	text = strings.TrimSpace(text)
	if text != "" && (text[0] == '\'' || text[0] == '"') {
		value, rest, err = cutQuoted(text)
	} else if i := strings.IndexAny(text, stops+"%"); i >= 0 {
		value, rest = text[:i], text[i:]
	} else {
		value = text
	}
	if rest = strings.TrimSpace(rest); strings.HasPrefix(rest, "%") {
		rest = ""
	}
	return strings.TrimSpace(value), rest, err
}

func cutQuoted(text string) (value, rest string, err error) {
	var b strings.Builder
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == text[0] {
			return b.String(), text[i+1:], nil
		}
		if c == '\\' && i+1 < len(text) {
			i++
			c = text[i]
			if k := strings.IndexByte("nrt", c); k >= 0 {
				c = "\n\r\t"[k]
			}
		}
		b.WriteByte(c)
	}
	return "", "", fmt.Errorf("the quote that begins %s is never closed", Quote(text))
}
