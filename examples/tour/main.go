// Tour shows what mcpcordon changes, on small real servers run bare and protected.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer) error {
	for i, scene := range []struct {
		title string
		play  func(context.Context, io.Writer) error
	}{
		{"A page with hidden text", hiddenText},
		{"An agent that obeys whatever it reads", obedientAgent},
		{"A tool that changes after it was approved", rugPull},
	} {
		fmt.Fprintf(w, "\n== %d. %s ==\n\n", i+1, scene.title)
		if err := scene.play(ctx, w); err != nil {
			return fmt.Errorf("%s: %w", scene.title, err)
		}
	}
	return nil
}
