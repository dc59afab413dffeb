# One daemon with the default settings.
- {targets: ['127.0.0.1:9555'], labels: {job: tpctrack-serve, farm: local}}
