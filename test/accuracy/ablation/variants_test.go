package main

import "testing"

func TestEveryVariantStillApplies(t *testing.T) {
	for _, v := range variants() {
		if _, err := v.overlay("../../..", t.TempDir()); err != nil {
			t.Error(err)
		}
	}
}
