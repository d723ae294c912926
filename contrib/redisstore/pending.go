package redisstore

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/passkey/pending"
)

// Pending returns the store of calls that wait for a passkey, for the Pending
// field of passkey.Options.
func (s *Stores) Pending() pending.Store { return pendingStore{s} }

type pendingStore struct{ *Stores }

// The keys share a hash tag, so that in a cluster one script can reach them all.
const tag = "{pending}:"

// link is a hash of a request's state, JSON and passkey.
func (s pendingStore) link(token string) string { return s.key(tag+"link", token) }

// call is the token of the open request with this ID.
func (s pendingStore) call(id string) string { return s.key(tag+"call", id) }

// closed is a list of "STATE TOKEN", newest first.
func (s pendingStore) closed() string { return s.prefix + tag + "closed" }

// keys adds the sets that count open requests, in all and of one principal.
// Their scores are times of expiry.
func (s pendingStore) keys(token string, r confirm.Request) []string {
	return []string{s.link(token), s.closed(), s.call(r.ID), s.prefix + tag + "open", s.key(tag+"open", r.Caller.Principal)}
}

// outcomeLua finds what became of the token ARGV[1], if it has been closed.
const outcomeLua = `
local function outcome()
	for _, state in ipairs({'used', 'denied'}) do
		if redis.call('LPOS', KEYS[2], state .. ' ' .. ARGV[1]) then return state end
	end
end`

// A late copy of this command must not reopen a closed link, whose signature
// would then be good again. The first write is one that needs memory: Redis
// applies maxmemory to a script only until it has written.
var openScript = redis.NewScript(outcomeLua + `
local existing = redis.call('GET', KEYS[3])
if existing then return {existing} end
if outcome() then return redis.error_reply('the token has been used') end
local time, ttl = redis.call('TIME'), tonumber(ARGV[3])
local now = time[1] * 1000 + math.floor(time[2] / 1000)
for i = 4, 5 do
	if redis.call('ZCOUNT', KEYS[i], now, '+inf') >= tonumber(ARGV[i]) then return {} end
end
redis.call('SET', KEYS[3], ARGV[1], 'PX', ARGV[3])
redis.call('HSET', KEYS[1], 'state', 'waiting', 'request', ARGV[2], 'passkey', '')
redis.call('PEXPIRE', KEYS[1], ARGV[3])
for i = 4, 5 do
	redis.call('ZREMRANGEBYSCORE', KEYS[i], '-inf', now - 1)
	redis.call('ZADD', KEYS[i], now + ttl, ARGV[1])
	if redis.call('PTTL', KEYS[i]) < ttl then redis.call('PEXPIRE', KEYS[i], ARGV[3]) end
end
return {ARGV[1]}`)

func (s pendingStore) Open(ctx context.Context, token string, request confirm.Request) (string, error) {
	data, err := json.Marshal(request) // fails on invalid UTF-8, where mending could merge two principals
	if err != nil {
		return "", fmt.Errorf("redisstore: %w", err)
	}
	reply, err := s.run(ctx, openScript, s.keys(token, request),
		token, data, millis(time.Until(request.Expires)), pending.MaxOpen, pending.MaxPerPrincipal)
	if err != nil {
		return "", err
	}
	if len(reply) == 0 {
		return "", confirm.ErrBusy
	}
	return reply[0], nil
}

var recordScript = redis.NewScript(outcomeLua + `
local record = redis.call('HMGET', KEYS[1], 'state', 'request', 'passkey')
if record[1] then return record end
return {outcome()}`)

func (s pendingStore) Get(ctx context.Context, token string) (pending.Record, error) {
	reply, err := s.run(ctx, recordScript, []string{s.link(token), s.closed()}, token)
	if err != nil || len(reply) == 0 {
		return pending.Record{}, err
	}
	record := pending.Record{State: pending.State(reply[0])}
	if len(reply) == 3 {
		record.Passkey = reply[2]
		if err := json.Unmarshal([]byte(reply[1]), &record.Request); err != nil {
			return pending.Record{}, fmt.Errorf("redisstore: a pending request is damaged: %w", err)
		}
	}
	return record, nil
}

var answerScript = redis.NewScript(`
if redis.call('HGET', KEYS[1], 'state') == 'waiting' then
	redis.call('HSET', KEYS[1], 'state', ARGV[1], 'passkey', ARGV[2])
end
return {}`)

func (s pendingStore) Answer(ctx context.Context, token string, state pending.State, passkey string) error {
	_, err := s.run(ctx, answerScript, []string{s.link(token)}, string(state), passkey)
	return err
}

// Only the call that deletes the request gets it, so a repeated command gets
// nothing. Outcomes are kept for a day after the latest.
var closeScript = redis.NewScript(`
if redis.call('DEL', KEYS[1]) == 0 then return {} end
redis.call('DEL', KEYS[3])
redis.call('ZREM', KEYS[4], ARGV[1])
redis.call('ZREM', KEYS[5], ARGV[1])
redis.call('LPUSH', KEYS[2], ARGV[2] .. ' ' .. ARGV[1])
redis.call('LTRIM', KEYS[2], 0, ARGV[3] - 1)
redis.call('EXPIRE', KEYS[2], 86400)
return {'closed'}`)

func (s pendingStore) Take(ctx context.Context, id string) (pending.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	reply, err := s.run(ctx, getScript, []string{s.call(id)})
	if err != nil || len(reply) == 0 {
		return pending.Record{}, err
	}
	token := reply[0]
	record, err := s.Get(ctx, token)
	if err != nil || record.State == pending.Waiting || record.Request.ID != id {
		return pending.Record{}, err
	}
	outcome := pending.Denied // an answer never changes, so it can be read first
	if record.State == pending.Granted {
		outcome = pending.Used
	}
	reply, err = s.run(ctx, closeScript, s.keys(token, record.Request), token, string(outcome), pending.MaxClosed)
	if err != nil || len(reply) == 0 {
		return pending.Record{}, err
	}
	return record, nil
}
