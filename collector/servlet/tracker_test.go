package servlet

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"qosd/collector/source"
	"qosd/collector/source/sourcetest"
)

var unknown = math.NaN()

// shop is an application with the servlets cart and search, read every 30 s.
type shop struct {
	tracker      *Tracker
	cart, search Counters
}

// newShop returns one after a calm interval, in which both took 100 ms.
func newShop(o Options) *shop {
	o.Interval = 30 * time.Second
	app := NewApp("Catalina", "//localhost/shop")
	s := &shop{NewTracker(o), Counters{App: app, Name: "cart", Open: unknown}, Counters{App: app, Name: "SearchServlet", Open: unknown}}
	s.close(serving(0, "", 0))
	s.cart.add(300, 30_000)
	s.search.add(300, 30_000)
	s.close(serving(0, "", 0))
	return s
}

func (c *Counters) add(requests, millis float64) {
	c.Requests, c.Millis = c.Requests+requests, c.Millis+millis
}

func (s *shop) close(now Activity) (cart, search source.Values) {
	r := source.NewReading()
	s.tracker.EndInterval(r, 30, []Counters{s.cart, s.search}, now, Polls{})
	return r.Services["shop/cart"], r.Services["shop/SearchServlet"]
}

func serving(n int, path string, age float64) Activity {
	return Activity{Listed: true, Requests: slices.Repeat([]Request{{Path: path, Age: age}}, n), Busy: float64(n), Limit: 200}
}

func TestStallIsNeitherFastNorAvailable(t *testing.T) {
	for name, path := range map[string]string{"traced by name": "/shop/cart/7", "untraced": "/shop/c"} {
		t.Run(name, func(t *testing.T) {
			s := newShop(Options{})
			s.cart.add(150, 10_000) // a hundred ended, then fifty stuck
			s.search.add(300, 30_000)
			cart, search := s.close(serving(50, path, 10))
			sourcetest.Want(t, cart, source.Values{"workload": 5, "throughput": 100.0 / 30, "availability": 100.0 / 150, "response_time": 510.0 / 150})
			sourcetest.Want(t, search, source.Values{"throughput": 10, "availability": 1, "response_time": 0.1})

			s.search.add(300, 30_000)
			cart, _ = s.close(serving(50, path, 40))
			sourcetest.Want(t, cart, source.Values{"workload": 0, "throughput": 0, "availability": 0, "response_time": 40})

			s.cart.add(0, 50*45_000)
			cart, _ = s.close(serving(0, "", 0))
			sourcetest.Want(t, cart, source.Values{"workload": 0, "throughput": 50.0 / 30, "availability": 1, "response_time": 45})
		})
	}
}

func TestBusyServletIsNotChargedWithAnothersStall(t *testing.T) {
	for name, told := range map[string]float64{"Tomcat 9": 1, "later versions": unknown} {
		t.Run(name, func(t *testing.T) {
			s := newShop(Options{})
			// Neither path can be traced. The cart always has about one request open.
			now := serving(1, "/shop/a", 0.05)
			s.cart.Open, s.search.Open = told, 0*told
			s.cart.add(301, 30_000)
			s.close(now)

			now.Requests = append(now.Requests, serving(4, "/shop/b", 20).Requests...)
			s.search.Open = 4 * told
			s.cart.add(300, 30_000)
			s.search.add(10, 600)
			cart, search := s.close(now)
			sourcetest.Want(t, cart, source.Values{"availability": 1, "response_time": 0.1})
			if search["availability"] > 0.61 {
				t.Errorf("the stalled servlet has %v", search)
			}
		})
	}
}

func TestStallKnownOnlyFromBusyThreads(t *testing.T) {
	s, busy := newShop(Options{}), Activity{Busy: 3, Limit: 200}
	s.cart.add(3, 0)
	s.search.add(300, 30_000)
	cart, search := s.close(busy)
	sourcetest.Want(t, cart, source.Values{"throughput": 0, "availability": unknown, "response_time": unknown, "threads": unknown})
	sourcetest.Want(t, search, source.Values{"throughput": 10, "availability": 1, "response_time": 0.1})
	cart, _ = s.close(busy)
	sourcetest.Want(t, cart, source.Values{"availability": 0, "response_time": unknown})
}

func TestStallThatHoldsEveryThreadStopsTheOtherServlets(t *testing.T) {
	s := newShop(Options{})
	s.cart.add(200, 0)
	_, search := s.close(serving(200, "/shop/cart", 25))
	sourcetest.Want(t, search, source.Values{"availability": 0})
}

func TestRequestThatMerelySpansTheBoundaryIsNoStall(t *testing.T) {
	s := newShop(Options{})
	s.cart.add(1, 0)
	cart, _ := s.close(serving(1, "/shop/cart", 0.05))
	sourcetest.Want(t, cart, source.Values{"throughput": 0, "availability": unknown, "response_time": unknown})
	s.cart.add(0, 100)
	cart, _ = s.close(serving(0, "", 0))
	sourcetest.Want(t, cart, source.Values{"throughput": 1.0 / 30, "availability": 1, "response_time": 0.1})
}

func TestTheTimerSettlesRequestsThatRaceTheReading(t *testing.T) {
	for _, counted := range []float64{3, 4} { // whether the fourth had begun
		s, now := newShop(Options{}), serving(0, "", 0)
		now.Later = []Request{{Path: "/shop/cart", Unsure: true}}
		s.cart.add(counted, 300)
		s.cart.Errors += 3
		cart, _ := s.close(now)
		sourcetest.Want(t, cart, source.Values{"throughput": 0.1, "availability": 0, "response_time": 0.1})
	}
}

func TestStallAfterSparesLongPolls(t *testing.T) {
	s := newShop(Options{StallAfter: time.Minute})
	s.cart.add(110, 10_000)
	cart, _ := s.close(serving(10, "/shop/cart", 25))
	sourcetest.Want(t, cart, source.Values{"availability": 1, "response_time": 0.1})
}

func TestAvailability(t *testing.T) {
	for _, tc := range []struct{ requests, errors, want float64 }{{100, 5, 0.95}, {2, 10, 0}, {0, 10, 0}, {0, 0, unknown}} {
		s := newShop(Options{})
		s.cart.add(tc.requests, tc.requests)
		s.cart.Errors += tc.errors
		cart, _ := s.close(serving(0, "", 0))
		sourcetest.Want(t, cart, source.Values{"availability": tc.want})
	}
}

func TestThreadsComeFromGaugesAlone(t *testing.T) {
	for _, millis := range []float64{1000, 900_000} {
		s := newShop(Options{Paths: map[string]string{"/shop/basket": "shop/cart"}})
		for _, n := range []int{1, 2, 6} {
			s.tracker.Observe(nil, serving(n, "/shop/basket/7", 0))
		}
		s.cart.add(300, millis)
		s.search.add(1, 0)
		cart, search := s.close(serving(1, "/shop/v1/search.do;jsessionid=1", 0))
		sourcetest.Want(t, cart, source.Values{"threads": 9.0 / 4})
		sourcetest.Want(t, search, source.Values{"threads": 1.0 / 4})
	}
}

func TestThreadsAreUnknownWhereRequestsCannotBeTraced(t *testing.T) {
	s := newShop(Options{})
	cart, _ := s.close(serving(2, "/shop/x", 0))
	sourcetest.Want(t, cart, source.Values{"threads": unknown})
	s.cart.Open = 2 // Tomcat 9 says
	cart, _ = s.close(serving(2, "/shop/x", 0))
	sourcetest.Want(t, cart, source.Values{"threads": 2})
}

func TestServicePrefixes(t *testing.T) {
	for _, tc := range [][3]string{
		{"Catalina", "//localhost/shop##042", "shop/"}, {"Tomcat", "//localhost/", "ROOT/"},
		{"Tomcat-1", "//localhost/", "Tomcat-1/ROOT/"}, {"Catalina", "//example.org/a/b", "example.org/a/b/"},
	} {
		if got := NewApp(tc[0], tc[1]).Prefix; got != tc[2] {
			t.Errorf("%v: got %s", tc, got)
		}
	}
}

func FuzzTrace(f *testing.F) {
	f.Add("//localhost/shop##2", "org.shop.CartServlet", "/shop/cart;id=1")
	f.Add("//example.org/", "jsp", "/a/index.jsp")
	f.Fuzz(func(t *testing.T, module, name, path string) {
		l, app := NewTracker(Options{}), NewApp("Catalina", module)
		l.update([]Counters{{App: app, Name: name, Class: name, Requests: 1}}, 30)
		if _, p := l.trace(path); p != nil && !strings.HasPrefix(path, app.Path) || !utf8.ValidString(app.Prefix) {
			t.Errorf("the path is taken for one of %+v", app)
		}
	})
}
