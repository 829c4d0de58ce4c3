version: "2"

run:
  build-tags: [apps, browser, chaos]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - makezero
    - modernize
    - nilnesserr
    - nolintlint
    - predeclared
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
    - zerologlint

  settings:
    depguard:
      rules:
        # The four top packages do not import each other.
        canal:
          files: ["${base-path}/canal/**"]
          deny:
            - { pkg: unstale/mapping, desc: &apart share types through internal/change }
            - { pkg: unstale/sink, desc: *apart }
            - { pkg: unstale/checkpoint, desc: *apart }
        mapping:
          files: ["${base-path}/mapping/**"]
          deny:
            - { pkg: unstale/canal, desc: *apart }
            - { pkg: unstale/sink, desc: *apart }
            - { pkg: unstale/checkpoint, desc: *apart }
        sink:
          files: ["${base-path}/sink/**"]
          deny:
            - { pkg: unstale/canal, desc: *apart }
            - { pkg: unstale/mapping, desc: *apart }
            - { pkg: unstale/checkpoint, desc: *apart }
        checkpoint:
          files: ["${base-path}/checkpoint/**"]
          deny:
            - { pkg: unstale/canal, desc: *apart }
            - { pkg: unstale/mapping, desc: *apart }
            - { pkg: unstale/sink, desc: *apart }
        product:
          files: ["!$test", "!**/internal/testserver/**", "!**/internal/bench/**", "!**/internal/demo/**"]
          deny:
            - { pkg: unstale/internal/testserver, desc: it would put the Docker client in the program }
            - { pkg: github.com/go-mysql-org/go-mysql/canal, desc: it decodes old rows with today's schema }
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    presets: [comments, std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [unstale]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
