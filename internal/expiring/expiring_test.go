package expiring

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyExpiryMakesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New[int](2)
		assert.True(t, m.Put("short", 1, time.Minute))
		assert.True(t, m.Put("long", 2, time.Hour))
		assert.False(t, m.Put("third", 3, time.Hour))
		assert.True(t, m.Put("long", 4, time.Hour), "replacing needs no room")
		time.Sleep(time.Minute)
		assert.True(t, m.Put("third", 3, time.Hour))
		value, ok := m.Get("long")
		assert.True(t, ok)
		assert.Equal(t, 4, value)
	})
}
