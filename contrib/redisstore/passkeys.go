package redisstore

import (
	"context"
	"crypto/rand"

	"github.com/redis/go-redis/v9"
)

// Passkeys returns the storage of a keyring, for passkey.NewKeyring. It is one
// hash, which does not expire. Its field "keyring" holds what a keyring file would.
func (s *Stores) Passkeys() *PasskeyStorage {
	return &PasskeyStorage{s, []string{s.prefix + "passkeys"}}
}

// PasskeyStorage implements passkey.Storage.
type PasskeyStorage struct {
	stores *Stores
	keys   []string
}

var loadScript = redis.NewScript(`return {redis.call('HGET', KEYS[1], 'keyring') or nil}`)

// Load returns the stored keyring, or nil if there is none.
func (p *PasskeyStorage) Load(ctx context.Context) ([]byte, error) {
	reply, err := p.stores.run(ctx, loadScript, p.keys)
	if err != nil || len(reply) == 0 {
		return nil, err
	}
	return []byte(reply[0]), nil
}

// If this is repeated, it finds its own mark, ARGV[3], and reports success again.
var swapScript = redis.NewScript(`
if redis.call('HGET', KEYS[1], 'mark') == ARGV[3] then return {'stored'} end
if (redis.call('HGET', KEYS[1], 'keyring') or '') ~= ARGV[1] then return {} end
redis.call('HSET', KEYS[1], 'keyring', ARGV[2], 'mark', ARGV[3])
return {'stored'}`)

// Update stores change(old), and starts over if another update came between.
func (p *PasskeyStorage) Update(ctx context.Context, change func(old []byte) ([]byte, error)) error {
	ctx, cancel := context.WithTimeout(ctx, p.stores.timeout)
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
		if reply, err := p.stores.run(ctx, swapScript, p.keys, old, changed, rand.Text()); err != nil || len(reply) > 0 {
			return err
		}
	}
}
