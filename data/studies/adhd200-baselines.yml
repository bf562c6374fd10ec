# Tables 1, 4 and 5 of Gupta et al.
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
  - {model: lean, hidden: [50, 32, 32]}
  - {model: lean_clip, hidden: [50, 32, 32]}
  - {model: recursive, hidden: [50, 32, 32]}
  - svm_linear
  - ridge
  - {model: svm_linear, name: svm_linear_top1, select: {top: 0.01}}
  - {model: svm_linear, name: svm_linear_top5, select: {top: 0.05}}
  - {model: svm_linear, name: svm_linear_top10, select: {top: 0.1}}
  - {model: svm_linear, name: svm_linear_clip, select: clip}
  - {model: svm_linear, name: svm_linear_random5, select: {random: 0.05}}
  - {model: ridge, name: ridge_top1, select: {top: 0.01}}
  - {model: ridge, name: ridge_top5, select: {top: 0.05}}
  - {model: ridge, name: ridge_top10, select: {top: 0.1}}
  - {model: ridge, name: ridge_clip, select: clip}
  - {model: ridge, name: ridge_random5, select: {random: 0.05}}
evaluation: {folds: 5, repeats: 10, protocol: [nested, paper]}
decode: false
