package sim

import (
	"fmt"
	"testing"
)

func BenchmarkDay(b *testing.B) {
	for _, o := range []Options{{VMs: 4, Services: 5}, {VMs: 20, Services: 26}} {
		b.Run(fmt.Sprintf("%dx%d", o.VMs, o.Services), func(b *testing.B) {
			for b.Loop() {
				h := New(o)
				for range 2880 {
					h.Step()
				}
			}
		})
	}
}
