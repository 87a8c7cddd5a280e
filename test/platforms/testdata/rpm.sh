#!/bin/sh
# Runs in a guest under systemd: installs, upgrades and erases the .rpm.
. ./helpers.sh

# The guest is Debian, so rpm's database does not know that /bin/sh is there.
step install
rpm --install --nodeps old.rpm
rpm --verify --nodeps qosd
expect ActiveState active
expect UnitFileState enabled
pid=$(systemctl show --value --property MainPID qosd)
[ "$(stat -c %U "/proc/$pid")" = qosd ] || fail "it does not run as qosd"
await '^qosd_source_up\{.*kind="libvirt".*\} 1'

step upgrade
echo 'interval: 2s' >>/etc/qosd/qosd.yml
rpm --upgrade --nodeps new.rpm
expect UnitFileState enabled
await '^qosd_build_info\{.*version="1.0.1"'
grep -qx 'interval: 2s' /etc/qosd/qosd.yml || fail "the upgrade lost the configuration"

step erase
rpm --erase qosd
expect ActiveState inactive
[ ! -e /usr/bin/qosd ] || fail "the binary is still there"
[ -s /etc/qosd/qosd.yml.rpmsave ] || fail "the edited configuration is gone"
[ -s /var/lib/qosd/qosd.db ] || fail "the history is gone"
step finished
