# Wraps the folder that deploy/package has staged.
name: kingfleet
arch: ${GOARCH}
version: ${VERSION}
section: net
maintainer: The Kingfleet authors
license: Apache-2.0
description: |-
  command scheduler for fleets of devices
  One program that is an MQTT server with a mailbox for each device, a store of
  readings, a job scheduler, a web console and their command-line client.
depends: [passwd]
recommends: [ca-certificates]
umask: 0o022

contents:
  - {src: dist/stage/kingfleet, dst: /usr/bin/kingfleet}
  - {src: deploy/kingfleet.service, dst: /lib/systemd/system/kingfleet.service}
  - src: deploy/kingfleet.yaml
    dst: /etc/kingfleet/kingfleet.yaml
    type: config|noreplace
    file_info: {mode: 0o640, group: kingfleet} # it may hold passwords
  - {src: cmd/kingfleet/completion/kingfleet.bash, dst: /usr/share/bash-completion/completions/kingfleet}
  - {src: cmd/kingfleet/completion/kingfleet.zsh, dst: /usr/share/zsh/vendor-completions/_kingfleet}
  - {src: cmd/kingfleet/completion/kingfleet.fish, dst: /usr/share/fish/vendor_completions.d/kingfleet.fish}
  - {src: dist/stage/docs, dst: /usr/share/doc/kingfleet/docs, type: tree}
  - {src: dist/stage/licenses, dst: /usr/share/doc/kingfleet/licenses, type: tree}
  - {src: deploy/alerts.yaml, dst: /usr/share/doc/kingfleet/deploy/alerts.yaml}
  - {src: LICENSE, dst: /usr/share/doc/kingfleet/copyright}

scripts:
  preinstall: deploy/debian/preinst
  postinstall: deploy/debian/postinst
  preremove: deploy/debian/prerm
  postremove: deploy/debian/postrm
