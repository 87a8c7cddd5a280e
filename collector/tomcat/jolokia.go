package tomcat

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"qosd/collector/endpoint"
	"qosd/collector/source"
	"qosd/collector/tomcat/mbean"
)

const jolokiaAccess = "In jolokia-access.xml, allow this host's address, the POST method and the read command. " +
	"If it checks origins, set origin for this endpoint. The agent's WAR wants a user with the role jolokia."

// jolokia reads with one bulk request, which versions 1 and 2 both understand.
type jolokia struct{ client *endpoint.Client }

func (j jolokia) read(ctx context.Context, queries []*query) (answers, int, error) {
	// Without ignoreErrors, one attribute that fails spoils all matches of a pattern.
	options := url.Values{"includeStackTrace": {"false"}, "ignoreErrors": {"true"}}
	reply, err := j.client.Post(ctx, "/", options, bulkRequest(queries))
	if err != nil {
		return answers{}, 1, err
	}
	a, err := parseJolokia(reply, queries, j.client.Excerpt)
	return a, 1, err
}

func bulkRequest(queries []*query) []byte {
	type read struct {
		Type      string   `json:"type"`
		MBean     string   `json:"mbean"`
		Attribute []string `json:"attribute"`
	}
	reads := make([]read, len(queries))
	for i, q := range queries {
		reads[i] = read{Type: "read", MBean: q.name}
		for _, attribute := range q.attributes {
			if name, _ := splitAttribute(attribute); !slices.Contains(reads[i].Attribute, name) {
				reads[i].Attribute = append(reads[i].Attribute, name)
			}
		}
	}
	body, _ := json.Marshal(reads) // strings always encode
	return body
}

// parseJolokia matches the items of a reply to the queries by position, as
// version 2 need not echo the requests.
func parseJolokia(reply []byte, queries []*query, excerpt func(string) string) (answers, error) {
	notJolokia := &source.Fault{Problem: "the reply is not Jolokia's", Advice: "Check that the URL is the agent's, which usually ends in /jolokia."}
	if !json.Valid(reply) { // which also bounds the nesting
		return answers{}, notJolokia
	}
	items := gjson.ParseBytes(reply)
	if items.IsObject() && items.Get("error").Exists() {
		return answers{}, &source.Fault{Problem: "Jolokia refused: " + itemError(items, excerpt), Advice: jolokiaAccess}
	}
	a, count := newAnswers(), 0
	var err error
	items.ForEach(func(_, item gjson.Result) bool {
		if count++; count <= len(queries) {
			err = a.addItem(queries[count-1], item, excerpt)
		}
		return err == nil && count <= len(queries)
	})
	if err == nil && (!items.IsArray() || count != len(queries)) {
		err = notJolokia
	}
	return a, err
}

func itemError(item gjson.Result, excerpt func(string) string) string {
	return fmt.Sprintf("%s (status %d)", excerpt(item.Get("error").String()), item.Get("status").Int())
}

func (a answers) addItem(q *query, item gjson.Result, excerpt func(string) string) error {
	a.mark(q)
	var status int64
	var value gjson.Result
	item.ForEach(func(key, field gjson.Result) bool {
		switch key.Str {
		case "status":
			status = field.Int()
		case "value":
			value = field
		}
		return true
	})
	if status != http.StatusOK {
		if status != http.StatusNotFound {
			a.refusals[q] = itemError(item, excerpt)
		}
		return nil
	}
	if name, err := mbean.Parse(q.name); err == nil && !name.Pattern {
		a.beans[q] = []bean{jolokiaBean(name, q, value)}
		return nil
	}
	var beans []bean
	value.ForEach(func(key, attributes gjson.Result) bool {
		if name, err := mbean.Parse(key.Str); err == nil {
			beans = append(beans, jolokiaBean(name, q, attributes))
		}
		return len(beans) <= maxBeans
	})
	if a.beans[q] = beans; len(beans) > maxBeans {
		return tooMany(q, maxBeans)
	}
	return nil
}

func jolokiaBean(name mbean.Name, q *query, attributes gjson.Result) bean {
	b := newBean(name, q)
	attributes.ForEach(func(got, value gjson.Result) bool {
		for i, wanted := range q.attributes {
			if attribute, key := splitAttribute(wanted); attribute == got.Str {
				b.values[i] = jolokiaText(value, key)
			}
		}
		return true
	})
	return b
}

func jolokiaText(value gjson.Result, key string) string {
	if key != "" {
		value = value.Get(gjson.Escape(key))
	}
	switch {
	case value.Type == gjson.String && !strings.HasPrefix(value.Str, "ERROR: "):
		return value.Str
	case value.Type == gjson.Number || value.IsBool():
		return value.Raw
	}
	return ""
}
