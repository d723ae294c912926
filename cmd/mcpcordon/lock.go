package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/mcpcordon/mcpcordon/sanitize"
	"github.com/mcpcordon/mcpcordon/toolregistry"
)

// The values of lockReport.Status.
const (
	statusCreated   = "created"
	statusUpdated   = "updated"
	statusUnchanged = "unchanged"
	statusChanged   = "changed"
)

type lockReport struct {
	Status       string            `json:"status"`
	Lock         string            `json:"lock"`
	Digest       string            `json:"digest"`
	LockedDigest string            `json:"locked_digest,omitempty"`
	Tools        int               `json:"tools"`
	Changes      toolregistry.Diff `json:"changes"`
}

func verify(ctx context.Context, opts *options, server *target) (report, error) {
	locked, err := toolregistry.ReadLock(opts.lock)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: create it with mcpcordon pin", err)
	}
	if err != nil {
		return nil, err
	}
	current, err := server.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return compare(opts.lock, locked, current), nil
}

// pin never replaces a file that it cannot read as a lock file: there would be
// no diff to review, and the file may be something else altogether.
func pin(ctx context.Context, opts *options, server *target) (report, error) {
	locked, err := toolregistry.ReadLock(opts.lock)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	current, err := server.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	result := compare(opts.lock, locked, current)
	switch result.Status {
	case statusUnchanged:
		return result, nil
	case statusChanged:
		result.Status = statusUpdated
	}
	return result, current.WriteLock(opts.lock)
}

func compare(path string, locked, current *toolregistry.Snapshot) lockReport {
	r := lockReport{Status: statusCreated, Lock: path, Digest: current.Digest(), Tools: len(current.Tools()), Changes: toolregistry.Diff{}}
	if locked != nil {
		r.Status, r.LockedDigest = statusUnchanged, locked.Digest()
		if r.LockedDigest != r.Digest {
			r.Status, r.Changes = statusChanged, toolregistry.Compare(locked, current)
		}
	}
	return r
}

func (r lockReport) text() string {
	path := sanitize.Mark(r.Lock)
	verdict := map[string]string{
		statusCreated:   "Created " + path,
		statusUpdated:   "Updated " + path,
		statusUnchanged: "The server matches " + path,
		statusChanged:   "The server differs from " + path,
	}[r.Status]
	return fmt.Sprintf("%s%s: %s, %s\n", r.Changes, verdict, countTools(r.Tools), r.Digest)
}

func (r lockReport) exitCode() int {
	if r.Status == statusChanged {
		return exitChanged
	}
	return exitOK
}
