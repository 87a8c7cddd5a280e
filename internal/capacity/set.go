package capacity

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"qosd/queueing"
	"qosd/series"
)

// set gives one series a new value.
func (s *scenario) set(name series.Name, v float64) error {
	const largest = 1e18
	m, vm, metric := s.model, name.VM(), name.Metric()
	dependency := m.dependency(vm)
	switch {
	case name.Owner() == "":
		return fmt.Errorf("give the whole name of a series, such as %q", series.Join(s.Name, "", series.CPULimit))
	case metric != series.Workload && metric != series.Steal && !strings.HasSuffix(metric, series.LimitSuffix):
		return fmt.Errorf("only workloads, steal and limits, such as %q, can be set; the rest follows from them", series.Join(s.Name, "", series.CPULimit))
	case dependency < 0 && slices.Contains(s.DependsOn, vm):
		return fmt.Errorf("the model leaves that dependency out, since %q has too few readings or none", series.Join(vm, "", series.CPU))
	case vm != s.Name && dependency < 0:
		return fmt.Errorf("%q is neither the service's VM nor one that it is known to depend on", vm)
	case !(v >= 0 && v <= largest) || v == 0 && strings.HasSuffix(metric, series.LimitSuffix):
		return fmt.Errorf("%v is out of range", v)
	case name.Service() != "" && vm == s.Name && m.Index(name.Service()) < 0:
		return fmt.Errorf("the services of %q are: %s", vm, list(s.services))
	case metric == series.CPULimit && name.Service() == "":
		return s.setVCPUs(dependency, v)
	case metric == series.Steal && name.Service() == "":
		s.setSteal(dependency, v)
	case metric == series.ConnectionsLimit && m.station(vm, series.Connections) >= 0:
		s.conditions.Dependencies[m.station(vm, series.Connections)].Limit = math.Ceil(v)
	case dependency >= 0:
		s.outside = true
		s.note("Of %s the model knows only the CPU, so the answer takes %s to have no effect.", vm, name)
	case metric == series.CPULimit, metric == series.Steal:
		return fmt.Errorf("vCPUs belong to the whole VM, so set %q", series.Join(vm, "", metric))
	case metric == series.Workload && name.Service() == "":
		return fmt.Errorf("set one service's, such as %q, or scale the whole VM's by the workload factor", series.Join(vm, m.Services[s.service].Name, metric))
	case metric == series.Workload:
		s.conditions.Workload[m.Index(name.Service())] = v
	case metric == series.ThreadsLimit:
		return s.setThreads(v)
	default:
		return s.setOther(name, v)
	}
	return nil
}

// setVCPUs resizes a dependency, or the VM itself if that is negative.
func (s *scenario) setVCPUs(dependency int, v float64) error {
	switch {
	case v < 0.01 || v > queueing.MaxVCPUs:
		return fmt.Errorf("vCPUs must be from 0.01 to %d", queueing.MaxVCPUs)
	case dependency >= 0:
		s.conditions.Dependencies[dependency].Limit = v
	case s.model.countsVCPUs():
		s.conditions.CPULimit = v
	default:
		s.outside = true
		s.note("Without %s the data cannot say what a vCPU is worth, so the answer is for the present ones.", s.model.missingCPUSeries())
	}
	return nil
}

// setSteal gives a dependency, or the VM itself if that is negative, so many cores of steal at the recent load.
func (s *scenario) setSteal(dependency int, cores float64) {
	if dependency < 0 {
		s.conditions.Steal = queueing.StealShare(s.model.Scale*s.model.CPUAt(s.Workload)+s.Batch, cores, s.CPULimit)
		return
	}
	d := &s.conditions.Dependencies[dependency]
	d.Steal = queueing.StealShare(d.CPU, cores, s.Dependencies[dependency].Limit)
}

func (s *scenario) setThreads(v float64) error {
	if v < 1 || v != math.Floor(v) {
		return errors.New("threads must be a whole number, at least 1")
	}
	if s.conditions.Threads == 0 {
		s.note("There is no %s series, so the present pool is taken to be ample.", series.Join(s.Name, "", series.ThreadsLimit))
	}
	s.conditions.Threads = v
	return nil
}

// setOther explains why a limit that the model leaves out does not change the answer.
func (s *scenario) setOther(name series.Name, v float64) error {
	const short = 0.9 // of a limit
	l, known := s.model.others[name]
	usual := []string{series.MemoryLimit, series.HeapLimit, series.ConnectionsLimit}
	if !known && !slices.Contains(usual, name.Metric()) {
		return errors.New("there is no such series")
	}
	resource := strings.TrimSuffix(string(name), series.LimitSuffix)
	s.outside = s.outside || l.seen.distance(v) > 1e-6
	switch {
	case l.peak == 0:
		s.note("The data cannot say what %s does, since %s was not measured against it. The answer takes it to have no effect.", name, resource)
	case v < l.peak:
		s.note("%s has reached %.0f%% of the new limit. The data cannot say what running short would do, and the answer leaves that out: expect worse.", resource, 100*l.peak/v)
	case l.fullest < short:
		s.note("%s was never short (at most %.0f%% of its limit), so the data cannot say what another limit would do. The answer takes it to have no effect.", resource, 100*l.fullest)
	default:
		s.note("%s has reached %.0f%% of its limit, but the model has no station for it and cannot say what another limit would do. The answer takes it to have no effect.", resource, 100*l.fullest)
	}
	return nil
}
