# Every method on the bundled census data, with three seeds, on two cores.
results: results/census-methods
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, cross-entropy]
seeds: [0, 1, 2]
method_settings:
  ufate-dst: {lambdas: [0, 0.5, 0.7, 0.9, 0.99]}
  ufate-lst: {lambdas: [0.9]}
  arl: {lambdas: [0, 0.35, 0.5, 0.8]}
  maxent-arl: {lambdas: [0, 0.3, 0.5, 0.9]}
  fairhsic: {lambdas: [0, 0.5, 0.6, 0.75, 0.95]}
  optnet-arl: {lambdas: [0, 0.5, 0.7, 0.8, 0.95], training: {epochs: 3}} # its steps are slow
  k-topt: {lambdas: [0, 0.5, 0.9, 0.99]}
