module github.com/mcpcordon/mcpcordon/contrib

go 1.26.0
