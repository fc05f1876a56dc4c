apiVersion: 1

datasources:
  - name: Prometheus
    # The dashboards refer to the datasource by this uid.
    uid: sluice-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    editable: false
    jsonData:
      # Prometheus's scrape_interval. Grafana works out $__rate_interval from it.
      timeInterval: 15s
