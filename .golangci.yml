version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  exclusions:
    presets: [comments, std-error-handling]
  settings:
    misspell:
      locale: US
      ignore-rules: [mosquitto]
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports run one way: cmd, node, the services, control, registry, store, guard, fleet.
    depguard:
      rules:
        public-packages:
          list-mode: lax
          files: ["**/device-agent/**", "**/ring/*.go", "**/ring/zookeeper/*.go", "**/scheduler/namespace/**", "**/internal/cluster/zksession/**", "**/firmware-sim/**", "!$test"]
          allow:
            - github.com/kingfleet/kingfleet/device-agent
            - github.com/kingfleet/kingfleet/ring
            - github.com/kingfleet/kingfleet/internal/format/laxjson
            - github.com/kingfleet/kingfleet/internal/cluster/zksession
          deny:
            - {pkg: github.com/kingfleet/kingfleet/, desc: "a public package imports nothing of the server"}
        fleet:
          list-mode: lax
          files: ["**/internal/fleet/**", "!$test"]
          allow: [github.com/kingfleet/kingfleet/internal/format/laxjson]
          deny:
            - {pkg: github.com/kingfleet/kingfleet/, desc: "fleet is the bottom layer"}
        guard:
          list-mode: lax
          files: ["**/internal/fleet/guard/*.go", "!$test"]
          allow: [github.com/kingfleet/kingfleet/internal/fleet]
          deny:
            - {pkg: github.com/kingfleet/kingfleet/, desc: "the guard has no I/O"}
        store:
          list-mode: lax
          files: ["**/internal/store/**", "**/internal/registry/**", "!$test"]
          allow:
            - github.com/kingfleet/kingfleet/internal/fleet
            - github.com/kingfleet/kingfleet/internal/fleet/guard
            - github.com/kingfleet/kingfleet/internal/store
          deny:
            - {pkg: github.com/kingfleet/kingfleet/, desc: "the store knows only fleet and the guard"}
        control:
          files: ["**/internal/control/**", "!$test"]
          deny:
            - &broker {pkg: github.com/kingfleet/kingfleet/broker, desc: "ask for an interface that node fills"}
            - &scheduler {pkg: github.com/kingfleet/kingfleet/scheduler, desc: "ask for an interface that node fills"}
            - &console {pkg: github.com/kingfleet/kingfleet/console, desc: "ask for an interface that node fills"}
            - &demand {pkg: github.com/kingfleet/kingfleet/internal/service/demand, desc: "ask for an interface that node fills"}
            - &node {pkg: github.com/kingfleet/kingfleet/cmd/kingfleet/internal/node, desc: "only cmd imports node"}
        below-control:
          files: ["**/internal/{api,cron,devicefile,guess,jobfile,migrate,ownership,people,retention,rollup,sheet}/*.go", "!**/script/internal/**", "!$test"]
          deny: [*broker, *scheduler, *console, *demand, *node, {pkg: github.com/kingfleet/kingfleet/internal/control, desc: "control stands above this"}]
        backup:
          files: ["**/internal/{backup,settings}/**", "!$test"]
          deny: [*broker, *scheduler, *console, *demand, *node]
        demand:
          files: ["**/internal/service/demand/**", "!$test"]
          deny: [*broker, *scheduler, *console, *node]
        broker:
          files: ["**/broker/**", "!$test"]
          deny: [*scheduler, *console, *demand, *node]
        scheduler:
          files: ["**/scheduler/**", "!$test"]
          deny: [*broker, *console, *demand, *node]
        console:
          files: ["**/console/**", "!$test"]
          deny: [*broker, *scheduler, *demand, *node]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kingfleet/kingfleet]
