package redisstore

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// Passkeys returns the storage of a keyring, for passkey.NewKeyring. It is one
// key, which does not expire and holds what a keyring file would.
func (s *Stores) Passkeys() *PasskeyStorage {
	return &PasskeyStorage{s, []string{s.prefix + "passkeys"}}
}

// PasskeyStorage implements passkey.Storage.
type PasskeyStorage struct {
	stores *Stores
	keys   []string
}

// Load returns the stored keyring, or nil if there is none.
func (p *PasskeyStorage) Load(ctx context.Context) ([]byte, error) {
	reply, err := p.stores.run(ctx, getScript, p.keys)
	if err != nil || len(reply) == 0 {
		return nil, err
	}
	return []byte(reply[0]), nil
}

// Finding the new value in place counts as success: the command was repeated.
var swapScript = redis.NewScript(`
local current = redis.call('GET', KEYS[1]) or ''
if current ~= ARGV[1] and current ~= ARGV[2] then return {} end
redis.call('SET', KEYS[1], ARGV[2])
return {'stored'}`)

// Update stores change(old), and starts over if another update came between.
func (p *PasskeyStorage) Update(ctx context.Context, change func(old []byte) ([]byte, error)) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		old, err := p.Load(ctx)
		if err != nil {
			return err
		}
		changed, err := change(old)
		if err != nil {
			return err
		}
		if reply, err := p.stores.run(ctx, swapScript, p.keys, old, changed); err != nil || len(reply) > 0 {
			return err
		}
	}
}
