# Paths are taken from this file's folder.
global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  # Each target sets `job`, to tpctrack-serve or tpctrack-dispatch, and `farm`, to the name of its chain.
  - job_name: tpctrack
    file_sd_configs:
      - files: [targets/*.yml]
        refresh_interval: 30s
