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
  - {model: lean, hidden: [50, 32, 32]}
  - {model: lean_clip_inputs, hidden: [50, 32, 32]}
  - {model: lean_clip, hidden: [50, 32, 32]}
  - {model: lean_clip, hidden: [50, 32, 32], name: lean_clip_fresh, warm_start: false}
  - ridge
evaluation: {folds: 5, repeats: 10, protocol: [nested, paper]}
decode: {model: ffn, permutations: 200}
