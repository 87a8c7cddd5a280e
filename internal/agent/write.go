package agent

import "qosd/store"

// enqueue reports whether there was room for a write. It never waits.
func (a *Agent) enqueue(write func()) bool {
	select {
	case a.writes <- write:
		return true
	default:
		return false
	}
}

// write is the only goroutine that waits for the disk.
func (a *Agent) write() {
	for {
		select {
		case state := <-a.states:
			a.save(state)
		case write, open := <-a.writes:
			if open {
				write()
				continue
			}
			if len(a.states) > 0 {
				a.save(<-a.states)
			}
			return
		}
	}
}

func (a *Agent) save(state *store.PackedState) {
	if err := a.options.Store.SaveState(state); err != nil {
		a.health.writeFailures.Inc()
		a.log.Warn("The models were not saved; a restart would relearn them", "err", err)
	}
}

func (a *Agent) append(in store.Interval) {
	if a.noteWrite(&a.historyFails, "History is", a.options.Store.Append(in)); a.historyFails {
		a.health.writable.Set(0)
	} else {
		a.health.writable.Set(1)
	}
}

// noteWrite logs only the first of a run of failures, and its end.
func (a *Agent) noteWrite(failing *bool, subject string, err error) {
	switch {
	case err != nil && !*failing:
		a.log.Error(subject+" not being stored; predictions go on", "err", err)
	case err == nil && *failing:
		a.log.Info(subject + " being stored again")
	}
	if *failing = err != nil; *failing {
		a.health.writeFailures.Inc()
	}
}
