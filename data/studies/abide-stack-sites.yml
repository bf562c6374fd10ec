title: The stack on unseen ABIDE sites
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
  # These two atlases were not band-pass filtered. A moving average gives a second, slower view of them.
  cc200_smooth:
    timeseries: "$LEANCLIP_DATA/ABIDE_pcp/cpac/nofilt_noglobal/{FILE_ID}_rois_cc200.1D"
    regions: $LEANCLIP_DATA/ABIDE_pcp/atlases/CC200.nii.gz
    connectivity: tangent
    smooth: 3
  ho_smooth:
    timeseries: "$LEANCLIP_DATA/ABIDE_pcp/cpac/nofilt_noglobal/{FILE_ID}_rois_ho.1D"
    regions: $LEANCLIP_DATA/ABIDE_pcp/atlases/ho_mask_pad.nii.gz
    connectivity: tangent
    smooth: 3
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
models:
  - stack
  - {model: stack, name: stack_unsmoothed, features: [cc200, ho, aal, anatomy]}
  - ridge
evaluation: {split: site, folds: 5}
decode: false
