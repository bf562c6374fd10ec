# One split cannot rank the models, so each also runs at its defaults over five folds.
title: Twelve models on ABIDE, five folds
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
  ho:
    timeseries: "$LEANCLIP_DATA/ABIDE_pcp/cpac/nofilt_noglobal/{FILE_ID}_rois_ho.1D"
    regions: $LEANCLIP_DATA/ABIDE_pcp/atlases/ho_mask_pad.nii.gz
    connectivity: tangent
models:
  - naive_bayes
  - random_forest
  - extra_trees
  - adaboost
  - gradient_boosting
  - svm_rbf
  - svm_linear
  - lasso
  - ridge
  - dense
  - lstm
  - brainnetcnn
evaluation: {folds: 5, repeats: 1}
primary: ridge
decode: false
