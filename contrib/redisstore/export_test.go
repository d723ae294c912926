package redisstore

import "time"

// BePatient keeps a stall of a busy machine from failing a test that is not about time.
func (s *Stores) BePatient() { s.timeout = time.Minute }
