version: "2"
run:
  build-tags: [e2e, browser, chaos]
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gochecknoinits
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules:
        libvirt:
          files: ["!**/collector/libvirt/**", "!**/test/**"]
          deny:
            - pkg: github.com/digitalocean/go-libvirt
              desc: only collector/libvirt knows the libvirt client
        bbolt:
          files: ["!**/store/**", "!**/test/**"]
          deny:
            - pkg: go.etcd.io/bbolt
              desc: only store knows bbolt
        exec:
          files: ["!$test", "!**/test/**"]
          deny:
            - pkg: os/exec
              desc: the daemon starts no programs
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
