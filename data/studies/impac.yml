# Mellema et al. in full: 12 models on 15 feature sets. It needs `leanclip fetch impac`, and a cluster or days.
title: Twelve models on IMPAC
participants:
  table: $LEANCLIP_DATA/impac/data/participants.csv
  join: [$LEANCLIP_DATA/impac/data/anatomy_qc.csv, $LEANCLIP_DATA/impac/data/fmri_qc.csv]
  id: subject_id
  label: asd
  patient: 1
  control: 0
  site: site
  covariates: [age, sex]
  include: {anatomy_qc.select: [1, 2], fmri_qc.select: [1, 2]}
features:
  anatomy: {tables: $LEANCLIP_DATA/impac/data/anatomy.csv}
  basc064:
    timeseries: "$LEANCLIP_DATA/impac/data/fmri/basc064/{subject_id}/run_1/*.csv"
    orientation: time_by_regions
    connectivity: tangent
  basc122:
    timeseries: "$LEANCLIP_DATA/impac/data/fmri/basc122/{subject_id}/run_1/*.csv"
    orientation: time_by_regions
    connectivity: tangent
  basc197:
    timeseries: "$LEANCLIP_DATA/impac/data/fmri/basc197/{subject_id}/run_1/*.csv"
    orientation: time_by_regions
    connectivity: tangent
  craddock:
    timeseries: "$LEANCLIP_DATA/impac/data/fmri/craddock_scorr_mean/{subject_id}/run_1/*.csv"
    orientation: time_by_regions
    connectivity: tangent
  harvard_oxford:
    timeseries: "$LEANCLIP_DATA/impac/data/fmri/harvard_oxford_cort_prob_2mm/{subject_id}/run_1/*.csv"
    orientation: time_by_regions
    connectivity: tangent
  msdl:
    timeseries: "$LEANCLIP_DATA/impac/data/fmri/msdl/{subject_id}/run_1/*.csv"
    orientation: time_by_regions
    connectivity: tangent
  power:
    timeseries: "$LEANCLIP_DATA/impac/data/fmri/power_2011/{subject_id}/run_1/*.csv"
    orientation: time_by_regions
    connectivity: tangent
  basc064_anatomy: {union: [basc064, anatomy]}
  basc122_anatomy: {union: [basc122, anatomy]}
  basc197_anatomy: {union: [basc197, anatomy]}
  craddock_anatomy: {union: [craddock, anatomy]}
  harvard_oxford_anatomy: {union: [harvard_oxford, anatomy]}
  msdl_anatomy: {union: [msdl, anatomy]}
  power_anatomy: {union: [power, anatomy]}
models:
  - {model: naive_bayes, search: {draws: 50, folds: 3}}
  - {model: random_forest, search: {draws: 50, folds: 3}}
  - {model: extra_trees, search: {draws: 50, folds: 3}}
  - {model: adaboost, search: {draws: 50, folds: 3}}
  - {model: gradient_boosting, search: {draws: 50, folds: 3}}
  - {model: svm_rbf, search: {draws: 50, folds: 3}}
  - {model: svm_linear, search: {draws: 50, folds: 3}}
  - {model: lasso, search: {draws: 50, folds: 3}}
  - {model: ridge, search: {draws: 50, folds: 3}}
  - {model: dense, search: {draws: 50, folds: 3}}
  - {model: lstm, search: {draws: 50, folds: 3}}
  - {model: brainnetcnn, search: {draws: 50, folds: 3}}
evaluation: {split: holdout, match: sex}
primary: {model: dense, features: basc122_anatomy}
decode: false
