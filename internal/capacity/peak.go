package capacity

type peakLimit struct{ PeakHeadroom }

func (g *guest) peakLimits(*outlook) []peakLimit { return nil }

func (g *guest) objectiveShortage(*outlook, []peakLimit) []Shortage { return nil }

func (s *sizing) predictPeak(r *Recommendation) {
	if s.model == nil || len(s.all) == 0 {
		return
	}
	s.notes = append(s.notes, s.unmeasured()...)
	if !s.model.timed() {
		s.note("No response time was measured, so the size rests on use alone.")
	}
	c := s.recent.Scaled(1)
	c.Workload = s.workloads(s.all[0].regime)
	c = c.Scaled(r.WorkloadFactor)
	before := s.solve(c)
	c.CPULimit, c.Threads = r.Recommended.VCPUs, float64(r.Recommended.Threads)
	after := s.solve(c)
	for i, service := range s.model.Services {
		if service.Timed {
			r.Services = append(r.Services, Change{service.Name, s.objective(i), before.predict(i), after.predict(i)})
		}
	}
}
