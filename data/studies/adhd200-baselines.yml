# Table 1 of Gupta et al., and the recursive pruning that LEAN replaces.
title: Baselines on ADHD-200
participants:
  table: $LEANCLIP_DATA/adhd200/participants.csv
  id: network_name
  label: DX
  patient: [1, 2, 3]
  control: 0
  site: site
  covariates: [Age, Gender]
features:
  cc200:
    matrices: "$LEANCLIP_DATA/adhd200/matrices/{network_name}_connectivity_matrix_file.txt"
    values: r
    regions: $LEANCLIP_DATA/adhd200/regions.csv
models:
  - {model: ffn, hidden: [50, 32, 32]}
  - {model: ffn, name: ffn_grid, search: grid, repeats: 1}
  - {model: cnn, hidden: [50, 32, 32], repeats: 1}
  - svm
  - ridge
  - {model: lean, hidden: [50, 32, 32]}
  - {model: recursive, hidden: [50, 32, 32]}
evaluation: {folds: 5, repeats: 10, protocol: [nested, paper]}
decode: false
