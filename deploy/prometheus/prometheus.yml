global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # One API process reports the whole fleet, and workers are not scraped. More API processes can be listed: the
  # rules and the dashboards keep one copy of each sluice_* series.
  - job_name: sluice
    static_configs:
      - targets: ["api:7474"]
