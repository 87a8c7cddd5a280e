# qosd's configuration. Check it with `qosd check --config.file FILE`, and apply
# it with `systemctl reload qosd`. docs/configuration.md has every setting.
#
# As it stands, this file monitors the VMs and nothing inside them. To use a
# setting, remove the first # of its lines.

## Tell qosd where each VM's services can be read. The key is libvirt's name.
#vms:
#  web:
#    jolokia: http://192.0.2.10:8778/jolokia
#    depends_on: [db]                 # here or on a peer
#    objectives:
#      response_time: 500ms           # every service of this VM
#      shop/checkout/response_time: 200ms
#  legacy:
#    jmxproxy:
#      url: http://192.0.2.11:8080/manager/jmxproxy
#      credentials: tomcat
#  api:                               # request metrics are recognised; docs/services.md
#    prometheus: http://192.0.2.12:8080/metrics
#    objectives:
#      response_time_p99: 300ms       # 99% of requests within 300 ms

## Secrets stay in files. A relative path starts from this file's directory.
#credentials:
#  tomcat:
#    username: qosd
#    password_file: tomcat.password
#    addresses: [192.0.2.0/24]        # sent nowhere else
#  agents:
#    username: peer
#    password_file: peer.password
#    tls: {ca_file: ca.pem}

## Objectives of every VM that does not set its own.
#objectives:
#  availability: 99.9%

## Where endpoints named in a VM's libvirt metadata may be. By default, nowhere.
#discovery:
#  allow: ["192.0.2.0/24:8778"]

## The agents of other hosts, for dependencies that run there.
#peers:
#  - url: https://192.0.2.2:19477
#    credentials: agents

## Only services with traffic are modelled, up to max for each VM.
#services:
#  exclude: ["*/default"]             # static files
#  max: 100

## More MBean attributes to learn from, read from every Tomcat.
#mbeans:
#  - metric: jvm_threads
#    mbean: java.lang:type=Threading
#    attribute: ThreadCount

## The rest shows the defaults.
#interval: 30s
#timeout: 5s                          # for reading one source
#gauge_readings: 5                    # an interval
#percentiles: [p99]                   # and any that has an objective
#error_budget:
#  window: 30d
#storage:
#  retention: 30d
#  max_size: 1GiB
#training:
#  model: auto
#  history: 24h
#  budget: 1                          # CPU for training, as a multiple of the default

## By default, the read-only socket of whichever local daemon answers.
#libvirt:
#  uri: qemu:///system
