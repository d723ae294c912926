module github.com/mcpcordon/mcpcordon/examples

go 1.26.0

require (
	github.com/mcpcordon/mcpcordon v0.1.0
	github.com/mcpcordon/mcpcordon/contrib v0.1.0
)
