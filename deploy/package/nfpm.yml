# Read by build.sh, in the directory where it has laid out root/.
name: qosd
arch: ${ARCH}
version: ${RELEASE}
version_schema: none
section: admin
priority: optional
maintainer: The qosd project
license: Apache-2.0
description: |
  Predicts the quality of the services in a host's VMs
  qosd learns how response time, throughput and availability depend on resources
  and load, and exports measurements and predictions to Prometheus.

# The history in /var/lib/qosd is in no package, so no package operation touches it.
contents:
  - {src: root/etc/qosd/qosd.yml, dst: /etc/qosd/qosd.yml, type: "config|noreplace"}
  - {src: root/etc/default/qosd, dst: /etc/default/qosd, type: "config|noreplace"}
  - {src: root/usr/bin/qosd, dst: /usr/bin/qosd}
  - {src: root/usr/lib/systemd/system/qosd.service, dst: /usr/lib/systemd/system/qosd.service}
  - {src: root/usr/share/qosd, dst: /usr/share/qosd, type: tree}
  - {src: root/usr/share/doc/qosd, dst: /usr/share/doc/qosd, type: tree}
  - {src: root/usr/share/man/man1/qosd.1.gz, dst: /usr/share/man/man1/qosd.1.gz}
  - {src: root/usr/share/bash-completion/completions/qosd, dst: /usr/share/bash-completion/completions/qosd}
  - {src: root/usr/share/zsh/site-functions/_qosd, dst: /usr/share/zsh/site-functions/_qosd}

scripts:
  postinstall: postinstall.sh
  preremove: preremove.sh
  postremove: postremove.sh
