package main

import (
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite"
)

const (
	applicationID = 0x6d637373 // "mcss", in the header of the SQLite file
	// formatVersion goes up with any change to the schema, or to the text or the
	// words that are stored for a page.
	formatVersion = 1
)

// Bodies have their own table so that a search can scan pages quickly.
var schema = fmt.Sprintf(`
	PRAGMA application_id = %d;
	PRAGMA user_version = %d;
	CREATE TABLE IF NOT EXISTS source (id INTEGER PRIMARY KEY, folder TEXT);
	CREATE TABLE IF NOT EXISTS pages (id INTEGER PRIMARY KEY AUTOINCREMENT, url TEXT UNIQUE, date TEXT, stamp TEXT,
		type TEXT, title TEXT, author TEXT, language TEXT, source_url TEXT, at TEXT DEFAULT (%[3]s));
	CREATE TABLE IF NOT EXISTS bodies (id INTEGER PRIMARY KEY, text TEXT, html TEXT);
	CREATE TABLE IF NOT EXISTS previews (id INTEGER PRIMARY KEY AUTOINCREMENT, url TEXT UNIQUE, at TEXT DEFAULT (%[3]s));
	CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, body, tokenize=ascii, content='', contentless_delete=1);
	INSERT INTO words (words, rank) VALUES ('hashsize', 33554432); -- one segment for each batch, so few to merge
	CREATE TRIGGER IF NOT EXISTS forget AFTER DELETE ON pages BEGIN
		DELETE FROM bodies WHERE id = old.id;
		DELETE FROM words WHERE rowid = old.id;
	END`, applicationID, formatVersion, `strftime('%Y-%m-%dT%H:%M:%SZ')`)

// An index holds the pages of one folder.
type index struct {
	// Statements run without a context: an interrupted connection is discarded,
	// and a temporary database would go with it.
	db    *sql.DB
	ready chan struct{} // closed by crawl
}

// openIndex opens or creates the index of folder in file. With no file it is
// temporary, and SQLite leaves nothing of it behind.
func openIndex(file, folder string) (*index, error) {
	if file != "" {
		if err := claim(file); err != nil {
			return nil, err
		}
		abs, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		file = (&url.URL{Path: "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/")}).EscapedPath()
	}
	db, err := sql.Open("sqlite", "file:"+file+"?_txlock=immediate&_pragma=busy_timeout(60000)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	idx := &index{db: db, ready: make(chan struct{})}
	err = idx.write(func(tx *sql.Tx) error {
		if _, err := tx.Exec(schema); err != nil {
			return err
		}
		var owner string
		err := tx.QueryRow(`INSERT INTO source VALUES (1, ?) ON CONFLICT DO UPDATE SET id = 1 RETURNING folder`, folder).Scan(&owner)
		if err == nil && owner != folder {
			return fmt.Errorf("this is the index of %q, not of %q: name another file, or delete this one to start again", owner, folder)
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return idx, nil
}

// claim makes sure that file is new, empty or an index of this version. It reads
// the header itself, since SQLite may write to a database that it merely opens.
func claim(file string) error {
	f, err := os.OpenFile(file, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	var header [100]byte
	switch n, err := f.ReadAt(header[:], 0); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case n == 0:
		return nil
	case string(header[:16]) != "SQLite format 3\x00" || binary.BigEndian.Uint32(header[68:]) != applicationID:
		return errors.New("this is not a searchserver index, and was left as it is: name another file")
	}
	if version := binary.BigEndian.Uint32(header[60:]); version != formatVersion {
		return fmt.Errorf("this index has format %d and the program reads format %d: name another file, or delete this one to start again", version, formatVersion)
	}
	return nil
}

func (idx *index) write(change func(*sql.Tx) error) error {
	tx, err := idx.db.Begin()
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// save adds or replaces pages, and removes those whose URL is a key of gone.
func (idx *index) save(pages []page, gone map[string]string) error {
	return idx.write(func(tx *sql.Tx) (err error) {
		exec := func(statement string, args ...any) {
			if err == nil {
				_, err = tx.Exec(statement, args...)
			}
		}
		for url := range gone {
			exec(`DELETE FROM pages WHERE url = ?`, url)
			exec(`DELETE FROM previews WHERE url = ?`, url)
		}
		for _, p := range pages {
			exec(`DELETE FROM pages WHERE url = ?`, p.URL)
		}
		for _, p := range pages {
			exec(`INSERT INTO pages (url, date, stamp, type, title, author, language, source_url) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
				p.URL, p.Date, p.Stamp, p.Type, p.Title, p.Author, p.Language, p.SourceURL)
			exec(`INSERT INTO bodies VALUES (last_insert_rowid(), ?, ?)`, p.Text, p.HTML)
			exec(`INSERT INTO words (rowid, title, body) VALUES (last_insert_rowid(), ?, ?)`, indexed(p.Title), indexed(p.Author+"\n"+p.Text))
		}
		return err
	})
}

func (idx *index) recordPreview(url string) error {
	_, err := idx.db.Exec(`REPLACE INTO previews (url) VALUES (?)`, url)
	return err
}
