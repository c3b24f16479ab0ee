version: "2"
run:
  timeout: 20m
linters:
  default: standard
  disable:
    - govet # tools/lint.sh runs go vet itself.
  enable:
    - depguard
    - errorlint
    - misspell
    - unconvert
    - usestdlibvars
  settings:
    # Imports run down the layers of docs/architecture.md: each may use only those that follow it here.
    depguard:
      rules:
        output:
          list-mode: lax
          files: ["**/internal/report/**", "**/internal/scaffold/**", "!$test"]
          allow: [example.com/bootstrap/internal/engine, example.com/bootstrap/internal/profile, example.com/bootstrap/internal/addon, example.com/bootstrap/internal/config, example.com/bootstrap/internal/graph, example.com/bootstrap/internal/apply, example.com/bootstrap/internal/record, example.com/bootstrap/internal/chart, example.com/bootstrap/internal/source, example.com/bootstrap/internal/yamltree, example.com/bootstrap/internal/images, example.com/bootstrap/internal/health, example.com/bootstrap/internal/podnetwork, example.com/bootstrap/internal/kube, example.com/bootstrap/internal/manifest, example.com/bootstrap/internal/download, example.com/bootstrap/internal/condition, example.com/bootstrap/internal/spelling]
          deny: [{pkg: example.com/bootstrap/internal, desc: imports run one way}]
        runs:
          list-mode: lax
          files: ["**/internal/engine/**", "**/internal/profile/**", "**/internal/addon/**", "!$test"]
          allow: [example.com/bootstrap/internal/config, example.com/bootstrap/internal/graph, example.com/bootstrap/internal/apply, example.com/bootstrap/internal/record, example.com/bootstrap/internal/chart, example.com/bootstrap/internal/source, example.com/bootstrap/internal/yamltree, example.com/bootstrap/internal/images, example.com/bootstrap/internal/health, example.com/bootstrap/internal/podnetwork, example.com/bootstrap/internal/kube, example.com/bootstrap/internal/manifest, example.com/bootstrap/internal/download, example.com/bootstrap/internal/condition, example.com/bootstrap/internal/spelling]
          deny: [{pkg: example.com/bootstrap/internal, desc: imports run one way}]
        parts:
          list-mode: lax
          files: ["**/internal/config/**", "**/internal/graph/**", "**/internal/apply/**", "**/internal/record/**", "**/internal/chart/**", "!$test"]
          allow: [example.com/bootstrap/internal/source, example.com/bootstrap/internal/yamltree, example.com/bootstrap/internal/images, example.com/bootstrap/internal/health, example.com/bootstrap/internal/podnetwork, example.com/bootstrap/internal/kube, example.com/bootstrap/internal/manifest, example.com/bootstrap/internal/download, example.com/bootstrap/internal/condition, example.com/bootstrap/internal/spelling]
          deny: [{pkg: example.com/bootstrap/internal, desc: imports run one way}]
        readers:
          list-mode: lax
          files: ["**/internal/source/**", "**/internal/yamltree/**", "**/internal/images/**", "**/internal/health/**", "**/internal/podnetwork/**", "!$test"]
          allow: [example.com/bootstrap/internal/kube, example.com/bootstrap/internal/manifest, example.com/bootstrap/internal/download, example.com/bootstrap/internal/condition, example.com/bootstrap/internal/spelling]
          deny: [{pkg: example.com/bootstrap/internal, desc: imports run one way}]
        ground:
          list-mode: lax
          files: ["**/internal/kube/**", "!$test"]
          allow: [example.com/bootstrap/internal/manifest, example.com/bootstrap/internal/download, example.com/bootstrap/internal/condition, example.com/bootstrap/internal/spelling]
          deny: [{pkg: example.com/bootstrap/internal, desc: imports run one way}]
        bottom:
          list-mode: lax
          files: ["**/internal/manifest/**", "**/internal/download/**", "**/internal/condition/**", "**/internal/spelling/**", "!$test"]
          deny: [{pkg: example.com/bootstrap/internal, desc: imports run one way}]
        product:
          list-mode: lax
          files: ["**/internal/**", "**/cmd/bootstrap/**", "!$test"]
          deny: [{pkg: example.com/bootstrap/e2e, desc: the product knows nothing of the simulation}]
  exclusions:
    presets:
      # Errors from closing a reader or printing to a terminal have no remedy.
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
