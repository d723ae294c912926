module github.com/mcpcordon/mcpcordon/contrib

go 1.26.0

require (
	github.com/microcosm-cc/bluemonday v1.0.27
	github.com/mcpcordon/mcpcordon v0.1.0
	golang.org/x/net v0.65.0
)

require (
	github.com/aymerick/douceur v0.2.0 // indirect
	github.com/gorilla/css v1.0.1 // indirect
	golang.org/x/text v0.45.0 // indirect
)
