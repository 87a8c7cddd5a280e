package source

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxName    = 200 // bytes
	maxExcerpt = 200 // bytes
)

// ServiceName makes a name from outside safe to store and show. Bytes that are
// not printable UTF-8, and % itself, become %XX, so distinct names stay
// distinct. A very long name is cut and ends in a hash of the whole.
func ServiceName(raw string) string { return shorten(escape(raw, "%")) }

// PathName is ServiceName for what may be the path of a URL.
func PathName(raw string) string { return ServiceName(cmp.Or(strings.TrimPrefix(raw, "/"), "ROOT")) }

// VMName is ServiceName for a VM, whose name can neither hold a slash nor pass
// for the host's.
func VMName(raw string) string {
	name := escape(raw, "%/")
	if rest, ok := strings.CutPrefix(name, "@"); ok {
		name = "%40" + rest
	}
	return shorten(name)
}

// Excerpt makes the first line of a message from outside safe to show.
func Excerpt(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	line = escape(strings.TrimSpace(line[:min(len(line), 2*maxExcerpt)]), "")
	if len(line) > maxExcerpt {
		return strings.ToValidUTF8(line[:maxExcerpt], "") + "…"
	}
	return line
}

// escape returns a new string, so that a name never keeps a whole reply alive.
func escape(raw, also string) string {
	var b strings.Builder
	b.Grow(len(raw))
	for len(raw) > 0 {
		r, size := utf8.DecodeRuneInString(raw)
		if r != utf8.RuneError && unicode.IsPrint(r) && !strings.ContainsRune(also, r) {
			b.WriteString(raw[:size])
		} else {
			for _, c := range []byte(raw[:size]) {
				b.Write([]byte{'%', "0123456789ABCDEF"[c>>4], "0123456789ABCDEF"[c&15]})
			}
		}
		raw = raw[size:]
	}
	return b.String()
}

func shorten(name string) string {
	if len(name) <= maxName {
		return name
	}
	// "%~" occurs in no escaped name, so a cut name equals no whole one.
	hash := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s%%~%x", strings.ToValidUTF8(name[:maxName-18], ""), hash[:8])
}
