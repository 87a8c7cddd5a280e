#!/bin/sh
# Runs in a guest under systemd: installs, configures, reloads, upgrades, removes and purges the package.
. ./helpers.sh

step install
dpkg --install qosd.deb
expect ActiveState active
expect UnitFileState enabled
pid=$(systemctl show --value --property MainPID qosd)
[ "$(stat -c %U "/proc/$pid")" = qosd ] || fail "it does not run as qosd"
await '^qosd_source_up\{.*kind="libvirt".*\} 1'
await '^qosd_domain_info\{domain="web"'

step configure and reload
install -m 640 -g qosd tomcat.password /etc/qosd
cat qosd.yml >/etc/qosd/qosd.yml
systemctl reload qosd
await '^qosd_source_up\{.*kind="jolokia".*\} 1'
expect MainPID "$pid"

step upgrade, under a short watchdog
mkdir /etc/systemd/system/qosd.service.d
printf '[Service]\nWatchdogSec=20s\n' >/etc/systemd/system/qosd.service.d/watchdog.conf
echo 'interval: 2s' | tee -a qosd.yml >>/etc/qosd/qosd.yml
first=$(qosd export | sed -n '2s/,.*//p')
dpkg --install qosd.deb
pid=$(systemctl show --value --property MainPID qosd | grep -vx "$pid") || fail "the upgrade did not restart it"
sleep 25
await '^qosd_response_time_forecast_seconds\{.*"shop/browse"'
expect MainPID "$pid"
qosd export | head -1 | grep -q @host/cpu_pressure || fail "the sandbox hides the pressure figures"
[ "$(qosd export | sed -n '2s/,.*//p')" = "${first:?}" ] || fail "the upgrade lost history"

step remove
cp /usr/bin/qosd .
dpkg --remove qosd
expect ActiveState inactive
cmp qosd.yml /etc/qosd/qosd.yml

step purge
dpkg --purge qosd
./qosd export --storage.path /var/lib/qosd | grep "^$first," >/dev/null || fail "the purge lost history"
step finished
