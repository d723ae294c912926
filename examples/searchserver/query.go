package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// each calls scan for every row of a query.
func (idx *index) each(scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := idx.db.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// stamps returns the stamp of every page, by URL.
func (idx *index) stamps() (map[string]string, error) {
	stamps := map[string]string{}
	return stamps, idx.each(func(rows *sql.Rows) error {
		var url, stamp string
		err := rows.Scan(&url, &stamp)
		stamps[url] = stamp
		return err
	}, `SELECT url, stamp FROM pages`)
}

// selectPages waits for the crawl, so that no answer comes from half an index. It
// selects the metadata of pages and the columns at the start of rest, which go
// where more says.
func (idx *index) selectPages(ctx context.Context, more func(*page) []any, rest string, args ...any) (pages []page, err error) {
	select {
	case <-idx.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	err = idx.each(func(rows *sql.Rows) error {
		var p page
		err := rows.Scan(append([]any{&p.URL, &p.Type, &p.Title, &p.Author, &p.Date, &p.Language, &p.SourceURL}, more(&p)...)...)
		pages = append(pages, p)
		return err
	}, `SELECT pages.url, type, pages.title, author, date, language, source_url, `+rest, args...)
	return pages, err
}

// match returns the best pages that hold every term, and how many there are in
// all. An empty date sets no bound.
func (idx *index) match(ctx context.Context, terms []word, from, to string, limit int) (hits []page, total int, err error) {
	if len(terms) == 0 {
		return nil, 0, nil
	}
	matching := `FROM words WHERE words MATCH ?1`
	if from != "" || to != "" {
		matching = `FROM words CROSS JOIN pages ON id = words.rowid WHERE words MATCH ?1 AND date BETWEEN ?2 AND ?3`
	}
	hits, err = idx.selectPages(ctx, func(p *page) []any { return []any{&p.Text, &p.Score, &total} },
		`text, score, (SELECT count(*) `+matching+`)
		FROM (SELECT words.rowid AS id, -bm25(words, 5, 1) AS score `+matching+` ORDER BY score DESC LIMIT ?4)
		JOIN pages USING (id) JOIN bodies USING (id) ORDER BY score DESC, id`,
		matchAll(terms), cmp.Or(from, "0000-01-01"), cmp.Or(to, "9999-12-31"), limit)
	return hits, total, err
}

// page returns one page with its text and HTML.
func (idx *index) page(ctx context.Context, url string) (page, error) {
	pages, err := idx.selectPages(ctx, func(p *page) []any { return []any{&p.Text, &p.HTML} },
		`text, html FROM pages JOIN bodies USING (id) WHERE url = ?`, url)
	if len(pages) == 0 {
		return page{}, cmp.Or(err, errors.New("no page has this url: pass the url field of a result unchanged, not its source_url"))
	}
	return pages[0], err
}

// recent returns the pages last indexed or previewed before cursor, and the next
// cursor if there are more.
func (idx *index) recent(ctx context.Context, kind, cursor string, limit int) (pages []page, next string, err error) {
	before := int64(math.MaxInt64)
	if cursor != "" {
		number, sameKind := strings.CutPrefix(cursor, kind+"-")
		if before, err = strconv.ParseInt(number, 10, 64); err != nil || !sameKind {
			return nil, "", errors.New("cursor must be the next_cursor of an earlier call with the same kind")
		}
	}
	rest := `at, id FROM pages WHERE id < ? ORDER BY id DESC LIMIT ?`
	if kind == "previewed" {
		rest = `p.at, p.id FROM previews p JOIN pages USING (url) WHERE p.id < ? ORDER BY p.id DESC LIMIT ?`
	}
	pages, err = idx.selectPages(ctx, func(p *page) []any { return []any{&p.At, &p.Row} }, rest, before, limit+1)
	if len(pages) > limit {
		pages, next = pages[:limit], fmt.Sprint(kind, "-", pages[limit-1].Row)
	}
	return pages, next, err
}
