package web

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"mime"
	"path"
	"strings"
)

// inlinedPage turns every static file into a data URL. A module there has no
// directory, so its relative imports become names in an import map.
func inlinedPage() (page, error) {
	p := page{Files: map[string]template.URL{}}
	imports := map[string]template.URL{}
	for _, name := range staticFiles() {
		content, err := static.ReadFile("static/" + name)
		if err != nil {
			return p, err
		}
		if path.Base(name) == "LICENSE" {
			p.Licence += string(content)
		}
		if isModule(name) {
			content = bytes.ReplaceAll(content, []byte(`"./`), []byte(`"qosd/`))
		}
		kind := strings.ReplaceAll(mime.TypeByExtension(path.Ext(name)), " ", "")
		p.Files[name] = template.URL("data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(content))
		if path.Ext(name) == ".js" {
			imports["qosd/"+name] = p.Files[name]
		}
	}
	importMap, err := json.Marshal(map[string]map[string]template.URL{"imports": imports})
	digest := sha256.Sum256(importMap)
	p.ImportMap = template.HTML(`<script type="importmap">` + string(importMap) + `</script>`)
	p.Policy = fmt.Sprintf("default-src 'none'; script-src data: 'sha256-%s'; style-src data:; img-src data:; base-uri 'none'",
		base64.StdEncoding.EncodeToString(digest[:]))
	return p, err
}

// isModule reports whether a static file is one of the page's own scripts.
func isModule(name string) bool { return path.Ext(name) == ".js" && path.Dir(name) == "." }
