package tomcattest

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// The paths under which Handler serves.
const (
	JolokiaPath  = "/jolokia"
	JMXProxyPath = "/manager/jmxproxy"
)

// Handler serves what state returns, which it calls once for each request.
func Handler(state func() State) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+JolokiaPath+"/", func(w http.ResponseWriter, r *http.Request) { jolokia(w, r, state()) })
	mux.HandleFunc("GET "+JMXProxyPath+"/", func(w http.ResponseWriter, r *http.Request) { jmxProxy(w, r, state()) })
	return mux
}

type read struct {
	MBean     string   `json:"mbean"`
	Attribute []string `json:"attribute"`
}

type item struct {
	Request read           `json:"request"`
	Value   map[string]any `json:"value,omitempty"`
	Error   string         `json:"error,omitempty"`
	Status  int            `json:"status"`
}

func jolokia(w http.ResponseWriter, r *http.Request, s State) {
	var reads []read
	if err := json.NewDecoder(r.Body).Decode(&reads); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	items := make([]item, len(reads))
	for i, read := range reads {
		beans, pattern, err := s.match(read.MBean, r.URL.Path)
		if err != nil {
			_ = json.NewEncoder(w).Encode(item{Error: err.Error(), Status: http.StatusBadRequest})
			return
		}
		items[i] = answer(read, beans, pattern)
	}
	_ = json.NewEncoder(w).Encode(items) // the client may have gone
}

func answer(r read, beans []Bean, pattern bool) item {
	if len(beans) == 0 {
		return item{Request: r, Error: "javax.management.InstanceNotFoundException : " + r.MBean, Status: http.StatusNotFound}
	}
	value := map[string]any{}
	for _, b := range beans {
		attributes := map[string]any{}
		for _, name := range r.Attribute {
			if v, ok := b.Attributes[name]; ok {
				attributes[name] = v
			}
		}
		if value[b.Name] = attributes; !pattern {
			value = attributes
		}
	}
	return item{Request: r, Value: value, Status: http.StatusOK}
}

func jmxProxy(w http.ResponseWriter, r *http.Request, s State) {
	name, attribute, key := r.FormValue("get"), r.FormValue("att"), r.FormValue("key")
	beans, pattern, err := s.match(name+r.FormValue("qry"), r.URL.Path)
	switch {
	case err != nil:
		fmt.Fprintf(w, "Error - javax.management.MalformedObjectNameException: %v\n", err)
	case name == "":
		list(w, beans)
	case pattern || len(beans) == 0 || beans[0].Attributes[attribute] == nil:
		fmt.Fprintf(w, "Error - javax.management.InstanceNotFoundException: %s\n", name)
	case key != "":
		composite, _ := beans[0].Attributes[attribute].(map[string]int64)
		fmt.Fprintf(w, "OK - Attribute get '%s' - %s - key '%s' = %d\n", name, attribute, key, composite[key])
	default:
		fmt.Fprintf(w, "OK - Attribute get '%s' - %s = %s\n", name, attribute, text(beans[0].Attributes[attribute]))
	}
}

func list(w http.ResponseWriter, beans []Bean) {
	fmt.Fprintf(w, "OK - Number of results: %d\n\n", len(beans))
	for _, b := range beans {
		fmt.Fprintf(w, "Name: %s\r\n", b.Name)
		for attribute, value := range b.Attributes {
			if value != nil {
				fmt.Fprintf(w, "%s: %s\r\n", attribute, text(value))
			}
		}
		fmt.Fprint(w, "\r\n")
	}
}
