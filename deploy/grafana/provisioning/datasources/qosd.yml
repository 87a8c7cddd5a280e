# Goes in /etc/grafana/provisioning/datasources/, unless Grafana already has
# the Prometheus that scrapes qosd as a data source.
apiVersion: 1
datasources:
  - name: Prometheus (qosd)
    uid: qosd-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      timeInterval: 30s # the scrape interval
