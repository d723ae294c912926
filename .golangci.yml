version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bidichk
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
  exclusions:
    generated: strict
    presets:
      - std-error-handling
    rules:
      # Servers still use sampling and logging, so their cleaning is tested.
      - path: _test\.go
        text: "SA1019: .*the (sampling|logging) feature is deprecated"
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
