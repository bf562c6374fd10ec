# Tables 2 to 5 of Gupta et al. They are one study so that each fold computes CLIP once.
title: LEAN and CLIP on ADHD-200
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
  # As many subjects as the paper's protocol trains on, and no leak. The stopping sets' median choice is epoch 3.
  - {model: ffn, name: ffn_fixed, hidden: [50, 32, 32], validation_fraction: 0, max_epochs: 3}
  - {model: lean, hidden: [50, 32, 32]}
  - {model: lean_clip_inputs, hidden: [50, 32, 32]}
  - {model: lean_clip, hidden: [50, 32, 32]}
  # From fresh weights, as in the paper.
  - {model: lean, name: lean_fresh, hidden: [50, 32, 32], warm_start: false}
  - {model: lean_clip_inputs, name: lean_clip_inputs_fresh, hidden: [50, 32, 32], warm_start: false}
  - {model: lean_clip, name: lean_clip_fresh, hidden: [50, 32, 32], warm_start: false}
  - ridge
  - {model: ridge, name: ridge_top1, select: {top: 0.01}}
  - {model: ridge, name: ridge_top5, select: {top: 0.05}}
  - {model: ridge, name: ridge_top10, select: {top: 0.1}}
  - {model: ridge, name: ridge_clip, select: clip}
  - svm_linear
  - {model: svm_linear, name: svm_linear_top1, select: {top: 0.01}}
  - {model: svm_linear, name: svm_linear_top5, select: {top: 0.05}}
  - {model: svm_linear, name: svm_linear_top10, select: {top: 0.1}}
  - {model: svm_linear, name: svm_linear_clip, select: clip}
  - {model: ridge, name: ridge_random5, select: {random: 0.05}}
evaluation: {folds: 5, repeats: 10, protocol: [nested, paper]}
decode: {model: ffn, permutations: 99}
