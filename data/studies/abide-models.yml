# The search of Mellema et al. on ABIDE: 50 draws from the paper's own ranges, in 3 folds. To fit two cores, the slower
# models run on fewer feature sets, and the slowest have fewer draws. No range is narrowed and no epochs are capped.
title: Twelve models on ABIDE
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
    connectivity: tangent
  ho:
    timeseries: "$LEANCLIP_DATA/ABIDE_pcp/cpac/nofilt_noglobal/{FILE_ID}_rois_ho.1D"
    regions: $LEANCLIP_DATA/ABIDE_pcp/atlases/ho_mask_pad.nii.gz
    connectivity: tangent
  aal:
    timeseries: "$LEANCLIP_DATA/ABIDE_pcp/dparsf/filt_global/{FILE_ID}_rois_aal.1D"
    regions: $LEANCLIP_DATA/ABIDE_pcp/atlases/aal_mask_pad.nii.gz
    connectivity: tangent
  anatomy:
    tables:
      - $LEANCLIP_DATA/ABIDE_pcp/freesurfer6/lh.aparc_table_thickness.tsv
      - $LEANCLIP_DATA/ABIDE_pcp/freesurfer6/rh.aparc_table_thickness.tsv
      - $LEANCLIP_DATA/ABIDE_pcp/freesurfer6/lh.aparc_table_area.tsv
      - $LEANCLIP_DATA/ABIDE_pcp/freesurfer6/rh.aparc_table_area.tsv
      - $LEANCLIP_DATA/ABIDE_pcp/freesurfer6/lh.aparc_table_volume.tsv
      - $LEANCLIP_DATA/ABIDE_pcp/freesurfer6/rh.aparc_table_volume.tsv
      - $LEANCLIP_DATA/ABIDE_pcp/freesurfer6/aseg_table.tsv
    id: FILE_ID
    missing: 0
    drop: IntraCranialVol # unreliable in this cohort
  cc200_anatomy: {union: [cc200, anatomy]}
  ho_anatomy: {union: [ho, anatomy]}
  aal_anatomy: {union: [aal, anatomy]}
models:
  - {model: naive_bayes, search: {draws: 50}}
  - {model: random_forest, features: ho, search: {draws: 50}}
  - {model: extra_trees, search: {draws: 50}}
  - {model: adaboost, features: ho, search: {draws: 50}}
  - {model: gradient_boosting, features: ho, search: {draws: 3}}
  - {model: svm_rbf, search: {draws: 50}}
  - {model: svm_linear, search: {draws: 50}}
  - {model: lasso, features: ho, search: {draws: 50}}
  - {model: ridge, search: {draws: 50}}
  - {model: dense, features: ho, search: {draws: 50}}
  - {model: lstm, features: ho, search: {draws: 50}}
  - {model: brainnetcnn, features: ho, search: {draws: 2}}
evaluation: {split: holdout, match: SEX}
primary: {model: dense, features: ho}
decode: false
