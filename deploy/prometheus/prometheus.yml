# An example. Merge it into your own configuration.
global:
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: qosd
    # The values change once per qosd interval, so scraping more often adds nothing.
    scrape_interval: 30s
    # One target for each hypervisor host. qosd listens on loopback by default:
    # to scrape it from another machine, start it with --web.listen-address and
    # --web.config.file, and fill in the lines below.
    static_configs:
      - targets: ["127.0.0.1:19477"]
    # scheme: https
    # tls_config:
    #   ca_file: /etc/prometheus/qosd-ca.pem
    # basic_auth:
    #   username: prometheus
    #   password_file: /etc/prometheus/qosd-password
