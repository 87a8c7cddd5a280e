# Goes in /etc/grafana/provisioning/dashboards/. Copy the dashboards to the path below.
apiVersion: 1
providers:
  - name: qosd
    folder: qosd
    type: file
    options:
      path: /var/lib/grafana/dashboards/qosd
