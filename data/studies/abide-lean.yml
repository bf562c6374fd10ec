# Tables 2 to 5 of Gupta et al. They are one study so that each fold computes CLIP once.
title: LEAN and CLIP on ABIDE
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
  # As many subjects as the paper's protocol trains on, and no leak. The stopping sets' median choice is epoch 15.
  - {model: ffn, name: ffn_fixed, validation_fraction: 0, max_epochs: 15}
  - lean
  - lean_clip_inputs
  - lean_clip
  # From fresh weights, as in the paper.
  - {model: lean, name: lean_fresh, warm_start: false}
  - {model: lean_clip_inputs, name: lean_clip_inputs_fresh, warm_start: false}
  - {model: lean_clip, name: lean_clip_fresh, warm_start: false}
  - {model: lean_clip, name: lean_clip_narrow, warm_start: false, min_width: 4}
  - ridge
  - {model: ridge, name: ridge_top1, select: {top: 0.01}, repeats: 3}
  - {model: ridge, name: ridge_top5, select: {top: 0.05}, repeats: 3}
  - {model: ridge, name: ridge_top10, select: {top: 0.1}}
  - {model: ridge, name: ridge_clip, select: clip}
  - svm_linear
  - {model: svm_linear, name: svm_linear_top1, select: {top: 0.01}, repeats: 3}
  - {model: svm_linear, name: svm_linear_top5, select: {top: 0.05}, repeats: 3}
  - {model: svm_linear, name: svm_linear_top10, select: {top: 0.1}, repeats: 3}
  - {model: svm_linear, name: svm_linear_clip, select: clip}
  - {model: ridge, name: ridge_random5, select: {random: 0.05}}
  # The rest of the curve of AUC against edges kept.
  - distilled
  - {model: distilled, name: distilled_0.25, edges: 0.0025}
  - {model: distilled, name: distilled_1, edges: 0.01}
  - {model: distilled, name: distilled_5, edges: 0.05}
  - {model: ridge, name: ridge_top2, select: {top: 0.02}}
  - {model: ridge, name: ridge_random0.25, select: {random: 0.0025}}
  - {model: ridge, name: ridge_random2, select: {random: 0.02}}
  - {model: ridge, name: ridge_random10, select: {random: 0.1}}
  - {model: lean, name: lean_99.5, quantile: 0.995}
  - {model: lean, name: lean_98, quantile: 0.98}
  - {model: lean_clip, name: lean_clip_99.5, quantile: 0.995, share: 0.005, min_per_cluster: 1}
  - {model: lean_clip, name: lean_clip_98, quantile: 0.98, share: 0.02, min_per_cluster: 2}
  - {model: lasso, name: lasso_0.15, C: 0.15}
  - {model: lasso, name: lasso_0.3, C: 0.3}
  - {model: lasso, name: lasso_1, C: 1}
evaluation: {folds: 5, repeats: 10, protocol: [nested, paper]}
decode: {model: ffn, permutations: 99}
