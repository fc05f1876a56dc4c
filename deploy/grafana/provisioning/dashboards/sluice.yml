apiVersion: 1

providers:
  - name: Sluice
    folder: Sluice
    folderUid: sluice
    type: file
    # The dashboards are generated, so a change made in Grafana would be overwritten.
    allowUiUpdates: false
    options:
      path: /var/lib/grafana/dashboards
