package toolregistrytest_test

import (
	"testing"

	"github.com/mcpcordon/mcpcordon/toolregistry/toolregistrytest"
)

func ExampleGolden() {
	// In your own tests, this is a top-level Test function.
	_ = func(t *testing.T) {
		toolregistrytest.Golden(t, "testdata/tools.lock", newServer())
	}
}
