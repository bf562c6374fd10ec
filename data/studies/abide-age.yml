title: Age on ABIDE
participants:
  table: $LEANCLIP_DATA/ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv
  id: SUB_ID
  target: AGE_AT_SCAN
  site: SITE_ID
  merge_sites: {UM: [UM_1, UM_2], UCLA: [UCLA_1, UCLA_2], LEUVEN: [LEUVEN_1, LEUVEN_2]}
  covariates: [SEX, func_mean_fd]
features:
  cc200:
    timeseries: "$LEANCLIP_DATA/ABIDE_pcp/cpac/nofilt_noglobal/{FILE_ID}_rois_cc200.1D"
    regions: $LEANCLIP_DATA/ABIDE_pcp/atlases/CC200.nii.gz
    connectivity: tangent
models: [ridge]
evaluation: {folds: 5, repeats: 1}
