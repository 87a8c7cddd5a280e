package main

import (
	"slices"
	"testing"
)

func TestShuffleMatchesPython(t *testing.T) {
	for seed, want := range map[uint32][]int{
		0: {1, 9, 8, 5, 10, 2, 3, 7, 4, 0, 11, 6},
		3: {1, 7, 10, 0, 6, 11, 4, 5, 2, 8, 9, 3},
	} {
		if got := pythonShuffle(12, seed); !slices.Equal(got, want) {
			t.Errorf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}
