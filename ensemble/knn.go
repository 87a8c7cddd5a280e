package ensemble

import (
	"cmp"
	"math"
	"slices"
)

// KNN holds the options of Algorithm 1, which answers each query with the model
// that did best on the nearest validation rows.
type KNN struct {
	Rows int // validation rows kept as neighbours; default 1000. A query costs Rows·columns.
	// Cutoffs are the distances to choose from, beyond which a row is no neighbour. Every column
	// is scaled to its range, and 1 is the distance between opposite corners.
	Cutoffs []float64
}

const maxNeighbours = 10

// KNN chooses among the analytical model and the given candidates, and fits
// nothing itself. The analytical model answers when no row is within the cut-off.
func (s *Study) KNN(o KNN, learned ...Candidate) Candidate {
	members := append([]Candidate{s.Analytical()}, learned...)
	cutoffs := o.Cutoffs
	if len(cutoffs) == 0 {
		cutoffs = []float64{0.01, 0.03, 0.1, 0.2, 0.4, 1}
	}
	index, kept := s.newNeighbours(o, members)
	n := len(s.held)
	held := make([]float64, len(cutoffs)*n)
	var buf [maxNeighbours]neighbour
	for k, i := range s.held {
		// A row is not its own neighbour, and in a time series neither is a later one.
		limit, self := len(kept), -1
		if at, found := slices.BinarySearch(kept, k); s.validation.Ordered {
			limit = at
		} else if found {
			self = at
		}
		near := index.nearest(buf[:0], s.data.X[i], limit, self)
		for c, cutoff := range cutoffs {
			held[c*n+k] = members[index.winner(near, cutoff)].Held[k]
		}
	}
	best := Candidate{}
	for c, cutoff := range cutoffs {
		next := s.candidate(held[c*n:(c+1)*n], func() Model { return index.model(members, cutoff) })
		if next.Cutoff = cutoff; c == 0 || next.Error < best.Error {
			best = next
		}
	}
	return best
}

// neighbours holds validation rows, and what each member lost on each.
type neighbours struct {
	members, rows int
	low, gain     []float64
	points        []float32
	losses        []float64
}

type neighbour struct {
	row     int
	squared float32
}

// newNeighbours also returns which of the held rows it kept.
func (s *Study) newNeighbours(o KNN, members []Candidate) (*neighbours, []int) {
	p, rows := len(s.data.X[0]), min(cmp.Or(o.Rows, 1000), len(s.held))
	nb := &neighbours{
		members: len(members), rows: rows,
		low: slices.Clone(s.data.X[0]), gain: make([]float64, p),
		points: make([]float32, 0, rows*p), losses: make([]float64, 0, rows*len(members)),
	}
	for j := range p {
		high := nb.low[j]
		for _, x := range s.data.X {
			nb.low[j], high = min(nb.low[j], x[j]), max(high, x[j])
		}
		if high > nb.low[j] {
			nb.gain[j] = 1 / ((high - nb.low[j]) * math.Sqrt(float64(p)))
		}
	}
	kept := make([]int, rows)
	for r := range kept {
		k := r * len(s.held) / rows
		kept[r], nb.points = k, nb.place(nb.points, s.data.X[s.held[k]])
		for _, m := range members {
			nb.losses = append(nb.losses, s.loss(k, m.Held[k]))
		}
	}
	return nb, kept
}

// place appends the scaled row to dst.
func (nb *neighbours) place(dst []float32, x []float64) []float32 {
	for j, v := range x {
		dst = append(dst, float32((v-nb.low[j])*nb.gain[j]))
	}
	return dst
}

// nearest appends to near the nearest of the first limit rows other than skip, nearest first.
func (nb *neighbours) nearest(near []neighbour, x []float64, limit, skip int) []neighbour {
	var buf [64]float32
	query := nb.place(buf[:0], x)
	for row := range limit {
		var squared float32
		for j, v := range nb.points[row*len(query):][:len(query)] {
			squared += (v - query[j]) * (v - query[j])
		}
		if row == skip || len(near) == maxNeighbours && squared >= near[maxNeighbours-1].squared {
			continue
		}
		if len(near) < maxNeighbours {
			near = append(near, neighbour{})
		}
		at := len(near) - 1
		for ; at > 0 && near[at-1].squared > squared; at-- {
			near[at] = near[at-1]
		}
		near[at] = neighbour{row, squared}
	}
	return near
}

// winner returns the member that lost least within the cut-off. Ties go to the analytical model.
func (nb *neighbours) winner(near []neighbour, cutoff float64) int {
	best, least := 0, math.Inf(1)
	for m := range nb.members {
		sum := 0.0
		for _, n := range near {
			if float64(n.squared) < cutoff*cutoff {
				sum += nb.losses[n.row*nb.members+m]
			}
		}
		if sum < least {
			best, least = m, sum
		}
	}
	return best
}

func (nb *neighbours) model(members []Candidate, cutoff float64) Model {
	models := make([]Model, len(members))
	for m, c := range members {
		models[m] = c.Model()
	}
	return func(x []float64, analytical float64) float64 {
		var buf [maxNeighbours]neighbour
		return models[nb.winner(nb.nearest(buf[:0], x, nb.rows, -1), cutoff)](x, analytical)
	}
}
