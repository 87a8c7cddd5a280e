package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// Servlet is one page of the guest's application, /shop. A request with
// "?db=PORT&micros=N" also keeps the Worker on that port busy for N
// microseconds. Of several db parameters, the first that answers is used.
// With "?wait=N" it waits N milliseconds longer.
type Servlet struct {
	Name     string
	Steps    int           // mean amount of computing; a step takes about a millisecond
	Wait     time.Duration // time spent off the CPU
	Deadline time.Duration // when a request gives up with status 503; zero for never
	Timed    bool          // with "?metrics" it serves a histogram of its times
}

// Protocol is a way to read a guest's services.
type Protocol string

// The protocols, named as in qosd's configuration.
const (
	Jolokia  Protocol = "jolokia"
	JMXProxy Protocol = "jmxproxy"
	Metrics  Protocol = "prometheus"
)

// User is the account that deploy/tomcat gives to qosd.
const User = "qosd"

// Tomcat is a guest that runs Debian's Tomcat with the set-up of deploy/tomcat.
type Tomcat struct {
	*Guest
	Password     string
	PasswordFile string
}

// StartTomcat boots a guest with these servlets, and waits until they and the
// monitoring connector answer.
func (h *Host) StartTomcat(ctx context.Context, d Domain, servlets []Servlet) (Tomcat, error) {
	t := Tomcat{Password: rand.Text(), PasswordFile: filepath.Join(h.rig.Dir, d.Name+".password")}
	if err := os.WriteFile(t.PasswordFile, []byte(t.Password+"\n"), 0o600); err != nil {
		return t, err
	}
	add := func(root string) error {
		if err := render(filepath.Join(root, "tomcat/webapps/shop/WEB-INF/web.xml"), "shop.xml.tmpl", servlets); err != nil {
			return err
		}
		return runScript(ctx, "tomcat.sh", root, filepath.Join(h.rig.Checkout, "deploy/tomcat"), t.Password)
	}
	var err error
	if t.Guest, err = h.boot(ctx, d, image{kind: "tomcat", mib: 768, borrowsUsr: true, add: add}); err != nil {
		return t, err
	}
	for _, probe := range []string{
		t.URL(servlets[0].Name),
		t.WithPassword(t.Endpoint(Jolokia) + "/read/java.lang:type=Runtime/StartTime"),
		t.WithPassword(t.Endpoint(JMXProxy) + "?qry=java.lang:type=Memory"),
	} {
		if err := t.await(ctx, answers(probe)); err != nil {
			return t, err
		}
	}
	return t, nil
}

// URL returns the address of a servlet.
func (t Tomcat) URL(servlet string) string {
	return fmt.Sprintf("http://%s/shop/%s", Address(t.Port), servlet)
}

// Endpoint returns the URL at which the monitoring connector speaks a protocol.
func (t Tomcat) Endpoint(p Protocol) string {
	if p == JMXProxy {
		return "http://" + Address(t.MonitorPort) + "/manager/jmxproxy"
	}
	return "http://" + Address(t.MonitorPort) + "/jolokia"
}

// WithPassword adds the monitoring account to an http URL.
func (t Tomcat) WithPassword(address string) string {
	return "http://" + url.UserPassword(User, t.Password).String() + "@" + address[len("http://"):]
}

// Source returns the guest's entry in an agent's configuration.
func (t Tomcat) Source(p Protocol) VM {
	return VM{Name: t.Name, Protocol: p, URL: t.Endpoint(p), PasswordFile: t.PasswordFile}
}
