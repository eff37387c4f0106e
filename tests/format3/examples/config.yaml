results: results/by-sex # its own folder, so that it replaces nothing
methods: [] # the two limits alone, which need no training
task_settings:
  census:
    sensitive:
      - column: SEX
---
results: results/mine
tasks: [loans, scans]
task_settings:
  loans:
    dataset: table
    path: loans.csv
    file_format: {decimal: ",", missing: [unknown]}
    target: repaid
    positive: "yes"
    sensitive: [{column: age, bins: [30, 50]}]
    exclude: [decision]
    scoring:
      gap: ratio
      utility:
        - {truth: "yes", decision: "yes", payoff: 1}
        - {truth: "no", decision: "yes", payoff: -5}
  scans:
    dataset: images
    path: scans
    labels: scans.csv # its column `file`, or else file_column, has each path within the folder
    target: finding
    positive: fracture
    sensitive: [{column: sex}]
