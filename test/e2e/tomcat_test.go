//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qosd/series"
	"qosd/test/rig"
)

// TestTomcatThreadsAndHTTP2 runs two Tomcats, with platform threads and with
// virtual ones, each as two VMs: one read through Jolokia, one through jmxproxy.
func TestTomcatThreadsAndHTTP2(t *testing.T) {
	l := startLocal(t)
	const home = "/usr/share/tomcat10"
	password, base := rand.Text(), filepath.Join(l.Dir, "guest", "tomcat")
	check(t, os.Mkdir(filepath.Dir(base), 0o700))
	_, err := rig.Run(l.ctx, l.Dir, "sh", filepath.Join(l.Checkout, "test/e2e/testdata/tomcat.sh"), base, l.Checkout, password)
	check(t, err)

	config := fmt.Sprintf("credentials: {tomcat: {username: qosd, password_file: %s}}\nvms:\n", l.file("password", password))
	shops, stops := map[string]string{}, map[string]func(){}
	for _, kind := range []string{"platform", "virtual"} {
		shop, monitor := l.address(), l.address()
		port := func(address string) string { return address[strings.IndexByte(address, ':')+1:] }
		shops[kind] = "http://" + shop + "/shop/"
		stops[kind] = l.serve("tomcat-"+kind, rig.Tomcat{Password: password}.WithPassword("http://"+monitor+"/jolokia/version"),
			filepath.Join(l.Checkout, ".cache/jdk-25/bin/java"), "-Xmx256m", "-XX:+UseZGC", "-XX:TieredStopAtLevel=1",
			"-Dshop.port="+port(shop), "-Dqosd.port="+port(monitor), fmt.Sprint("-Dshop.virtual=", kind == "virtual"),
			"-Dcatalina.home="+home, "-Dcatalina.base="+base, "-cp", home+"/bin/bootstrap.jar:"+home+"/bin/tomcat-juli.jar",
			"org.apache.catalina.startup.Bootstrap", "start")
		config += fmt.Sprintf("  %s-jolokia: {jolokia: {url: 'http://%s/jolokia', credentials: tomcat}}\n", kind, monitor) +
			fmt.Sprintf("  %s-jmxproxy: {jmxproxy: {url: 'http://%s/manager/jmxproxy', credentials: tomcat}}\n", kind, monitor)
	}
	send := func(servlet string, millis int, rate float64) *rig.Load {
		var streams []rig.Stream
		for kind, url := range shops {
			streams = append(streams, rig.Stream{Name: kind, URL: fmt.Sprint(url, servlet, "?", millis), Rate: rig.Steady(rate), HTTP2: true})
		}
		load := rig.StartLoad(l.ctx, streams...)
		t.Cleanup(load.Stop)
		return load
	}
	each := func(phase string, test func(t *testing.T, kind string, vm series.Name)) {
		for _, vm := range []string{"platform-jolokia", "platform-jmxproxy", "virtual-jolokia", "virtual-jmxproxy"} {
			kind, _, _ := strings.Cut(vm, "-")
			t.Run(phase+"/"+vm, func(t *testing.T) { test(t, kind, series.Name(vm+"/")) })
		}
	}

	cart, pay := send("cart", 50, 20), send("pay", 50, 5)
	l.startAgent(config)
	s := l.watch(1, 4)
	each("steady", func(t *testing.T, kind string, vm series.Name) {
		seen := cart.Seen(kind, s.from, s.to)
		wantBetween(t, "throughput", s.mean(vm+"shop/cart/throughput"), 0.93*seen.Rate, 1.07*seen.Rate)
		wantBetween(t, "mean", s.mean(vm+"shop/cart/response_time"), 0.045, 1.1*seen.ResponseTime)
		wantBetween(t, "availability", s.mean(vm+"shop/cart/availability"), 1, 1)
		wantBetween(t, "GC time", s.mean(vm+series.GCTime), 0, 0.01)
		if limit := s.mean(vm + series.ThreadsLimit); kind == "platform" && limit != 200 || kind == "virtual" && !math.IsNaN(limit) {
			t.Errorf("threads_limit is %v", limit)
		}
	})

	pay.Stop()
	send("pay", 600_000, 5)
	s = l.watch(1, 2)
	each("hung", func(t *testing.T, _ string, vm series.Name) {
		wantBetween(t, "availability of the hung servlet", s.mean(vm+"shop/pay/availability"), 0, 0.1)
		wantBetween(t, "availability of the other", s.mean(vm+"shop/cart/availability"), 0.99, 1)
	})

	for _, stop := range stops {
		stop()
	}
	s = l.watch(0, 1)
	each("stopped", func(t *testing.T, _ string, vm series.Name) {
		wantBetween(t, "availability", s.mean(vm+"shop/cart/availability"), 0, 0)
	})
}
