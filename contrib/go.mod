module github.com/mcpcordon/mcpcordon/contrib

go 1.26.0

require github.com/mcpcordon/mcpcordon v0.1.0
