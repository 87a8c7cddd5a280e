package tomcat

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"qosd/collector/endpoint"
	"qosd/collector/source"
	"qosd/collector/tomcat/mbean"
)

// maxDataSources bounds the requests that a guest can cause by naming pools.
const maxDataSources = 16

// jmxProxy reads through the manager application, one request a query.
//
// Its "qry" lists every attribute of every match, which for a database pool
// includes the password. So pools are found through their Resource beans, which
// have no such attribute, and are read one attribute at a time.
type jmxProxy struct {
	client   *endpoint.Client
	requests int
	pools    []bean // as last found, with their limits
}

func (p *jmxProxy) read(ctx context.Context, queries []*query) (answers, int, error) {
	p.requests = 0
	a := newAnswers()
	full := slices.ContainsFunc(queries, func(q *query) bool { return q.name == runtimeName })
	for _, q := range queries {
		var err error
		switch name, _ := mbean.Parse(q.name); {
		case q.whole:
			a.beans[q], err = p.list(ctx, q)
		case q.name == dataSourcePattern && len(q.attributes) > 1:
			a.beans[q], err = p.readPools(ctx, q, full)
		case name.Pattern:
			a.refusals[q] = "jmxproxy would list every attribute of a pattern, secrets too; give an exact name or use Jolokia"
		default:
			b := newBean(name, q)
			b.values[0], err = p.get(ctx, q.name, q.attributes[0])
			a.beans[q] = []bean{b}
		}
		if err != nil {
			return answers{}, p.requests, err
		}
		a.mark(q)
	}
	return a, p.requests, nil
}

func (p *jmxProxy) fetch(ctx context.Context, query url.Values) (string, error) {
	p.requests++
	reply, err := p.client.Get(ctx, "/", query)
	return string(reply), err
}

func (p *jmxProxy) list(ctx context.Context, q *query) ([]bean, error) {
	reply, err := p.fetch(ctx, url.Values{"qry": {q.name}})
	if err != nil {
		return nil, err
	}
	return parseListing(reply, q, p.client.Excerpt)
}

// get returns the text of one attribute, which is empty if there is none.
func (p *jmxProxy) get(ctx context.Context, name, attribute string) (string, error) {
	attribute, key := splitAttribute(attribute)
	query := url.Values{"get": {name}, "att": {attribute}}
	if key != "" {
		query.Set("key", key)
	}
	reply, err := p.fetch(ctx, query)
	return parseAttribute(reply), err
}

// readPools looks for pools and their limits only in a full reading.
func (p *jmxProxy) readPools(ctx context.Context, q *query, full bool) (pools []bean, err error) {
	if full {
		if p.pools, err = p.findPools(ctx, q); err != nil {
			return nil, err
		}
	}
	for _, pool := range p.pools {
		if pool.values[0], err = p.get(ctx, poolName(pool.name), q.attributes[0]); err != nil {
			return nil, err
		}
	}
	return p.pools, nil
}

func (p *jmxProxy) findPools(ctx context.Context, q *query) ([]bean, error) {
	resources, err := p.list(ctx, &query{name: "*:type=Resource,class=javax.sql.DataSource,*"})
	if err != nil {
		return nil, err
	}
	if len(resources) > maxDataSources {
		return nil, nil // a sum over only some of them would be false
	}
	var pools []bean
	for _, resource := range resources {
		pool := newBean(resource.name, q)
		for i := 1; i < len(q.attributes) && pool.values[i-1] == ""; i++ { // each kind of pool has one of the limits
			if pool.values[i], err = p.get(ctx, poolName(pool.name), q.attributes[i]); err != nil {
				return nil, err
			}
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

// poolName returns the name under which Tomcat registers a resource's pool.
func poolName(resource mbean.Name) string {
	name := resource.Domain + ":type=DataSource"
	for _, key := range []string{"host", "context", "class"} {
		if value := resource.Key(key); value != "" {
			name += "," + key + "=" + value
		}
	}
	return name + ",name=" + mbean.Quote(resource.Key("name"))
}

// parseAttribute reads "OK - Attribute get 'name' - attribute = value".
func parseAttribute(reply string) string {
	line, _, _ := strings.Cut(reply, "\n")
	if i := strings.LastIndex(line, " = "); i >= 0 && strings.HasPrefix(line, "OK - Attribute get ") {
		return strings.TrimSpace(line[i+3:])
	}
	return ""
}

// parseListing reads the reply to "qry": a heading, then beans set apart by
// blank lines. Lines that continue a value start with a space or a tab.
func parseListing(reply string, q *query, excerpt func(string) string) ([]bean, error) {
	heading, body, _ := strings.Cut(reply, "\n")
	if strings.HasPrefix(heading, "Error - ") {
		return nil, &source.Fault{Problem: "jmxproxy failed: " + excerpt(heading), Advice: "Look in Tomcat's log."}
	}
	if !strings.HasPrefix(heading, "OK - Number of results: ") {
		return nil, &source.Fault{Problem: "the reply is not jmxproxy's", Advice: "Check that the URL ends in /manager/jmxproxy."}
	}
	var beans []bean
	afterBlank, inBean := true, false
	for line := range strings.Lines(body) {
		line = strings.TrimRight(line, "\r\n")
		label, text, _ := strings.Cut(line, ": ")
		switch {
		case afterBlank && label == "Name": // elsewhere, Name is an attribute
			name, err := mbean.Parse(text)
			if inBean = err == nil; inBean {
				beans = append(beans, newBean(name, q))
			}
			if len(beans) > maxBeans {
				return nil, tooMany(q, maxBeans)
			}
		case inBean:
			beans[len(beans)-1].setListed(label, text)
		}
		afterBlank = line == ""
	}
	return beans, nil
}

// setListed takes the text of an attribute. A composite reads {max=3, used=4}.
func (b bean) setListed(label, text string) {
	for i, wanted := range b.query.attributes {
		if !strings.HasPrefix(wanted, label) {
			continue
		}
		switch attribute, key := splitAttribute(wanted); {
		case attribute != label:
		case key == "":
			b.values[i] = text
		default:
			for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("{}(), ", r) }) {
				if value, ok := strings.CutPrefix(part, key+"="); ok {
					b.values[i] = value
				}
			}
		}
	}
}
