# A task of Gupta et al., for users with access to ADNI. It has been run only on simulated files in this layout.
# images.csv is ADNI's image table, one row per scan. Each scan is preprocessed, in MNI space, and named by its
# image id. Subjects of another group, or whose group changes, are excluded and listed.
title: Alzheimer's disease on ADNI
participants:
  table: $LEANCLIP_DATA/adni/images.csv
  id: Subject
  label: Group
  patient: AD
  control: CN
  covariates: [Age, Sex]
features:
  power:
    images: "$LEANCLIP_DATA/adni/preprocessed/{Subject}/{Image Data ID}.nii.gz"
    regions: power264
    radius: 2.5
models:
  - {model: ffn, hidden: [50, 32, 32]}
  - {model: cnn, hidden: [50, 32, 32]}
  - {model: lean, hidden: [50, 32, 32]}
  - {model: lean_clip_inputs, hidden: [50, 32, 32]}
  - {model: lean_clip, hidden: [50, 32, 32]}
  - svm
  - ridge
evaluation: {folds: 5, repeats: 10, protocol: [nested, paper]}
decode: {model: ffn, permutations: 200}
