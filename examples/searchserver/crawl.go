package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"strings"
	"time"
)

const (
	maxFileSize     = 32 << 20
	maxMarkdownSize = 2 << 20
	batchSize       = 4 << 20 // bytes of pages in one transaction
)

// crawl brings the index in line with files, and then lets tool calls through.
// It reads only the files that have changed. What it has saved stays if it is
// interrupted.
func (idx *index) crawl(ctx context.Context, files fs.FS) error {
	gone, err := idx.stamps() // until found again
	if err != nil {
		return err
	}
	var batch []page
	var read, unchanged, skipped, pending int
	reported := time.Now()
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), "."):
			return nil
		case err == nil && (entry.IsDir() || pageType(name) == "" && entry.Type() != fs.ModeSymlink):
			return ctx.Err()
		}
		var p page
		if err == nil {
			p, err = readPage(files, name, gone[pageURL(name)])
		}
		switch {
		case err == nil:
			batch, pending = append(batch, p), pending+len(p.HTML)
			read++
		case errors.Is(err, errUnchanged):
			unchanged++
		default:
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err // its message would print the name unquoted
			}
			log.Printf("skipped %q: %v", name, err)
			skipped++
			return ctx.Err()
		}
		delete(gone, pageURL(name))

		if time.Since(reported) > 2*time.Second {
			log.Printf("indexing: %d pages so far", read+unchanged)
			reported, pending = time.Now(), batchSize
		}
		if pending >= batchSize {
			if err := idx.save(batch, nil); err != nil {
				return err
			}
			batch, pending = nil, 0
		}
		return ctx.Err()
	})
	if err == nil {
		err = idx.save(batch, gone)
	}
	if err != nil {
		return fmt.Errorf("indexing: %w", err)
	}
	log.Printf("%d pages: %d read, %d unchanged, %d removed, %d skipped", read+unchanged, read, unchanged, len(gone), skipped)
	close(idx.ready)
	return nil
}

var errUnchanged = errors.New("unchanged")

func readPage(files fs.FS, name, oldStamp string) (page, error) {
	info, err := fs.Stat(files, name)
	if err != nil {
		return page{}, err
	}
	if !info.Mode().IsRegular() || pageType(name) == "" {
		return page{}, errors.New("not a page, but a link to something else or a special file")
	}
	stamp := fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
	if stamp == oldStamp {
		return page{}, errUnchanged
	}
	if info.Size() > maxFileSize {
		return page{}, fmt.Errorf("larger than %d MiB", maxFileSize>>20)
	}
	file, err := files.Open(name)
	if err != nil {
		return page{}, err
	}
	defer file.Close()
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return page{}, err
	}
	p, err := parsePage(name, data, info.ModTime())
	p.Stamp = stamp
	return p, err
}
