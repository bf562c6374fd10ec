# The grid of Mellema et al. on ABIDE, cut to fit two cores: 5 draws in place of 50, and the narrower
# ranges and the caps on epochs below. Ranges that are not named are the paper's.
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
  - {model: naive_bayes, search: {draws: 5}}
  - {model: random_forest, search: {draws: 5, ranges: {n_estimators: [50, 150]}}}
  - {model: extra_trees, search: {draws: 5, ranges: {n_estimators: [50, 300]}}}
  - {model: adaboost, search: {draws: 5, ranges: {n_estimators: [20, 200]}}}
  - {model: gradient_boosting, search: {draws: 5, ranges: {n_estimators: [5, 40]}}}
  - {model: svm_rbf, search: {draws: 5}}
  - {model: svm_linear, search: {draws: 5}}
  - {model: lasso, search: {draws: 5}}
  - {model: ridge, search: {draws: 5}}
  - {model: dense, max_epochs: 30, patience: 5, search: {draws: 5}}
  - {model: lstm, max_epochs: 15, patience: 5, search: {draws: 5, ranges: {width: [16, 64]}}}
  - {model: brainnetcnn, max_epochs: 12, patience: 5, search: {draws: 5, ranges: {layers: [0, 1], width: [16, 24]}}}
evaluation: {split: holdout, match: SEX}
primary: {model: dense, features: cc200_anatomy}
decode: false
