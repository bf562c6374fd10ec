# Table 1 of Gupta et al., and the recursive pruning that LEAN replaces.
title: Baselines on ABIDE
participants:
  table: $LEANCLIP_DATA/ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv
  id: SUB_ID
  label: DX_GROUP
  patient: 1
  control: 2
  site: SITE_ID
  merge_sites: {UM: [UM_1, UM_2], UCLA: [UCLA_1, UCLA_2], LEUVEN: [LEUVEN_1, LEUVEN_2]}
  covariates: [AGE_AT_SCAN, SEX, func_mean_fd]
features:
  cc200:
    timeseries: "$LEANCLIP_DATA/ABIDE_pcp/cpac/nofilt_noglobal/{FILE_ID}_rois_cc200.1D"
    regions: $LEANCLIP_DATA/ABIDE_pcp/atlases/CC200.nii.gz
models:
  - ffn
  - {model: ffn, name: ffn_grid, search: grid, repeats: 1}
  - {model: cnn, repeats: 1}
  - svm
  - ridge
  - lean
  - recursive
evaluation: {folds: 5, repeats: 10, protocol: [nested, paper]}
decode: false
