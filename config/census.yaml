# Every method on the bundled census data, with three seeds, on two cores.
results: results/census-methods
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, cross-entropy]
seeds: [0, 1, 2]
