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
          allow: [bootstrap/internal/engine, bootstrap/internal/profile, bootstrap/internal/addon, bootstrap/internal/config, bootstrap/internal/graph, bootstrap/internal/apply, bootstrap/internal/record, bootstrap/internal/chart, bootstrap/internal/source, bootstrap/internal/yamltree, bootstrap/internal/images, bootstrap/internal/health, bootstrap/internal/podnetwork, bootstrap/internal/kube, bootstrap/internal/manifest, bootstrap/internal/download, bootstrap/internal/condition, bootstrap/internal/spelling]
          deny: [{pkg: bootstrap/internal, desc: imports run one way}]
        runs:
          list-mode: lax
          files: ["**/internal/engine/**", "**/internal/profile/**", "**/internal/addon/**", "!$test"]
          allow: [bootstrap/internal/config, bootstrap/internal/graph, bootstrap/internal/apply, bootstrap/internal/record, bootstrap/internal/chart, bootstrap/internal/source, bootstrap/internal/yamltree, bootstrap/internal/images, bootstrap/internal/health, bootstrap/internal/podnetwork, bootstrap/internal/kube, bootstrap/internal/manifest, bootstrap/internal/download, bootstrap/internal/condition, bootstrap/internal/spelling]
          deny: [{pkg: bootstrap/internal, desc: imports run one way}]
        parts:
          list-mode: lax
          files: ["**/internal/config/**", "**/internal/graph/**", "**/internal/apply/**", "**/internal/record/**", "**/internal/chart/**", "!$test"]
          allow: [bootstrap/internal/source, bootstrap/internal/yamltree, bootstrap/internal/images, bootstrap/internal/health, bootstrap/internal/podnetwork, bootstrap/internal/kube, bootstrap/internal/manifest, bootstrap/internal/download, bootstrap/internal/condition, bootstrap/internal/spelling]
          deny: [{pkg: bootstrap/internal, desc: imports run one way}]
        readers:
          list-mode: lax
          files: ["**/internal/source/**", "**/internal/yamltree/**", "**/internal/images/**", "**/internal/health/**", "**/internal/podnetwork/**", "!$test"]
          allow: [bootstrap/internal/kube, bootstrap/internal/manifest, bootstrap/internal/download, bootstrap/internal/condition, bootstrap/internal/spelling]
          deny: [{pkg: bootstrap/internal, desc: imports run one way}]
        ground:
          list-mode: lax
          files: ["**/internal/kube/**", "!$test"]
          allow: [bootstrap/internal/manifest, bootstrap/internal/download, bootstrap/internal/condition, bootstrap/internal/spelling]
          deny: [{pkg: bootstrap/internal, desc: imports run one way}]
        bottom:
          list-mode: lax
          files: ["**/internal/manifest/**", "**/internal/download/**", "**/internal/condition/**", "**/internal/spelling/**", "!$test"]
          deny: [{pkg: bootstrap/internal, desc: imports run one way}]
        product:
          list-mode: lax
          files: ["**/internal/**", "**/cmd/bootstrap/**", "!$test"]
          deny: [{pkg: bootstrap/e2e, desc: the product knows nothing of the simulation}]
  exclusions:
    presets:
      # Errors from closing a reader or printing to a terminal have no remedy.
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
