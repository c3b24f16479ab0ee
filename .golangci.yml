version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - unconvert
    - usestdlibvars
  exclusions:
    presets:
      # Errors from closing a reader or printing to a terminal have no remedy.
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
