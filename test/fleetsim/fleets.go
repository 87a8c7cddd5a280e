package fleetsim

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// Step is the length of a row in the fleets of this file, and Day their number in a day.
const (
	Step = 5 * time.Minute
	Day  = 288
)

func lastDays(days int) Fleet {
	return Fleet{End: time.Now().Add(-time.Minute).Truncate(Step), Step: Step, Rows: days * Day}
}

// Small is three hosts. On hv1 a batch job starves the shop each afternoon. hv2 is busy
// at the same time, and hv3 at night. Two VMs are named db, mail migrates, wiki is far too
// large, api grows, and search has one slow hour.
func Small(days int) Fleet {
	f := lastDays(days)
	f.Hosts = []Host{{"hv1", 8, 64 * GiB}, {"hv2", 12, 64 * GiB}, {"hv3", 12, 64 * GiB}}
	f.VMs = []VM{
		{Name: "shop", Host: "hv1", VCPUs: 4, Memory: 8 * GiB, Peak: 1.8, PeakHour: 14, Services: []string{"cart", "checkout"}},
		{Name: "batch", Host: "hv1", VCPUs: 6, Memory: 8 * GiB, Peak: 5.5, PeakHour: 15, Hours: 1.5},
		{Name: "db", Host: "hv1", VCPUs: 4, Memory: 16 * GiB, Peak: 2, PeakHour: 14},
		{Name: "db", Host: "hv2", VCPUs: 8, Memory: 16 * GiB, Peak: 5, PeakHour: 15, Address: "192.0.2.7"},
		{Name: "api", Host: "hv2", VCPUs: 2, Memory: 4 * GiB, Peak: 1.3, PeakHour: 13, Growth: 0.15, Services: []string{"orders"}},
		{Name: "mail", Host: "hv2", VCPUs: 2, Memory: 4 * GiB, Peak: 0.8, PeakHour: 9, MovesTo: "hv3", MovesAt: f.Rows - Day/2},
		{Name: "search", Host: "hv3", VCPUs: 8, Memory: 8 * GiB, Peak: 4, PeakHour: 2, Services: []string{"query"}, SlowFrom: f.Rows - Day - 12, SlowTo: f.Rows - Day},
		{Name: "wiki", Host: "hv3", VCPUs: 8, Memory: 16 * GiB, Peak: 0.3, PeakHour: 11},
	}
	return f
}

// Random is hosts of 20 VMs, half of them with a service. About one host in five is overloaded at its peak.
func Random(hosts, days int, seed uint64) Fleet {
	f, random := lastDays(days), rand.New(rand.NewPCG(seed, 0))
	for h := range hosts {
		host := Host{fmt.Sprintf("hv%02d", h), 32, 256 * GiB}
		f.Hosts = append(f.Hosts, host)
		busiest, load := 24*random.Float64(), 0.15+0.15*random.Float64()
		if h%5 == 0 {
			load = 0.38 + 0.06*random.Float64()
		}
		for v := range 20 {
			vm := VM{Name: fmt.Sprintf("vm%02d-%02d", h, v), Host: host.Name, VCPUs: float64(int(2) << (v % 3)), Memory: 8 * GiB, PeakHour: busiest + 2*random.NormFloat64()}
			switch vm.Peak = vm.VCPUs * load * (0.6 + 0.8*random.Float64()); {
			case v%2 == 0:
				vm.Services = []string{"app"}
				if random.IntN(5) == 0 {
					vm.SlowFrom = Day + random.IntN(f.Rows-Day)
					vm.SlowTo = vm.SlowFrom + 6
				}
			case v == 5:
				vm.Peak, vm.Hours = 0.9*vm.VCPUs, 2
			case v == 3 && h > 0:
				vm.Host, vm.MovesTo, vm.MovesAt = f.Hosts[h-1].Name, host.Name, 1+random.IntN(f.Rows-1)
			}
			f.VMs = append(f.VMs, vm)
		}
	}
	return f
}
