// Package bench compares two pieces of work within one benchmark run.
package bench

import (
	"slices"
	"testing"
	"time"
)

// Compare runs base and subject in turn, each going first in every other round,
// so that a busy machine slows both alike. It returns the median of subject's
// time over base's, and base's median time in seconds.
func Compare(b *testing.B, base, subject func()) (ratio, baseSeconds float64) {
	var ratios, bases []float64
	for b.Loop() {
		var took [2]float64
		for turn := range took {
			side := (len(ratios) + turn) % 2
			start := time.Now()
			[]func(){base, subject}[side]()
			took[side] = time.Since(start).Seconds()
		}
		ratios, bases = append(ratios, took[1]/took[0]), append(bases, took[0])
	}
	b.ReportMetric(0, "ns/op") // it would be the sum of both
	return median(ratios), median(bases)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
