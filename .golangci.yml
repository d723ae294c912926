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
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
