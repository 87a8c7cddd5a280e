package slo

import (
	"encoding/gob"
	"fmt"
	"io"
	"slices"

	"qosd/series"
)

// stateVersion changes whenever saved counts would mean something else. They are then rebuilt from the history.
const stateVersion = 1

type state struct {
	Version  int
	Accounts []savedAccount
}

type savedAccount struct {
	Name      series.Name
	Objective series.Objective
	Counted   period
	UsualRate float64
	Rings     []savedRing // the burn rates', then the window's
}

type savedRing struct {
	Width, Newest int64
	Buckets       [][2]float32
}

func (a *account) rings() (all [burnWindows + 1]*ring) {
	for i := range a.burns {
		all[i] = &a.burns[i]
	}
	all[burnWindows] = &a.window
	return all
}

// Save encodes the counts, which may reach further back than the stored history.
func (t *Tracker) Save(w io.Writer) error {
	s := state{Version: stateVersion, Accounts: make([]savedAccount, 0, len(t.accounts))}
	for k, a := range t.accounts {
		saved := savedAccount{Name: k.Name, Objective: a.Objective, Counted: a.counted, UsualRate: a.usualRate}
		for _, r := range a.rings() {
			saved.Rings = append(saved.Rings, savedRing{r.width, r.newest, r.buckets})
		}
		s.Accounts = append(s.Accounts, saved)
	}
	return gob.NewEncoder(w).Encode(s)
}

// Restore takes up what Save wrote, before any history is loaded. After an error the tracker is as it was.
func (t *Tracker) Restore(r io.Reader) error {
	var s state
	if err := gob.NewDecoder(r).Decode(&s); err != nil {
		return err
	}
	if s.Version != stateVersion {
		return fmt.Errorf("they are of version %d, not %d", s.Version, stateVersion)
	}
	accounts := make(map[key]*account, len(s.Accounts))
	for _, saved := range s.Accounts {
		a := newAccount(newObjective(saved.Name, saved.Objective, t.options.Declared))
		a.counted, a.restored, a.usualRate = saved.Counted, saved.Counted, saved.UsualRate
		rings := a.rings()
		fits := func(r *ring, s savedRing) bool { return r.width == s.Width && len(r.buckets) == len(s.Buckets) }
		if !slices.EqualFunc(rings[:], saved.Rings, fits) {
			return fmt.Errorf("the counts of %q do not fit their windows", saved.Name)
		}
		for i, r := range rings {
			r.newest = saved.Rings[i].Newest
			copy(r.buckets, saved.Rings[i].Buckets)
		}
		accounts[a.key()] = a
	}
	t.accounts = accounts
	return nil
}
