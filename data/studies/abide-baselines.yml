# Tables 1, 4 and 5 of Gupta et al.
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
  - lean
  - lean_clip
  - recursive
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
