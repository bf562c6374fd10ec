title: Few edges on ABIDE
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
  - distilled
  - ffn
  - ridge
  # The curve of AUC against edges kept.
  - {model: distilled, name: distilled_0.25, edges: 0.0025}
  - {model: distilled, name: distilled_0.5, edges: 0.005}
  - {model: distilled, name: distilled_1, edges: 0.01}
  - {model: distilled, name: distilled_5, edges: 0.05}
  - {model: lean, name: lean_99.5, quantile: 0.995}
  - {model: lean, name: lean_98, quantile: 0.98}
  - {model: lean, name: lean_95, quantile: 0.95}
  - {model: lean, name: lean_90, quantile: 0.9}
  - {model: lean_clip, name: lean_clip_99.5, quantile: 0.995, share: 0.005, min_per_cluster: 1}
  - {model: lean_clip, name: lean_clip_98, quantile: 0.98, share: 0.02, min_per_cluster: 2}
  - {model: lean_clip, name: lean_clip_95, quantile: 0.95, share: 0.05, min_per_cluster: 5}
  - {model: lasso, name: lasso_0.15, C: 0.15}
  - {model: lasso, name: lasso_0.3, C: 0.3}
  - {model: lasso, name: lasso_1, C: 1}
  - {model: lasso, name: lasso_5, C: 5}
  - {model: ridge, name: random_0.25, select: {random: 0.0025}}
  - {model: ridge, name: random_1, select: {random: 0.01}}
  - {model: ridge, name: random_2, select: {random: 0.02}}
  - {model: ridge, name: random_5, select: {random: 0.05}}
  - {model: ridge, name: random_10, select: {random: 0.1}}
evaluation: {folds: 5, repeats: 10}
decode: false
