# The first row of Figure 2 of Mellema et al. BrainNetCNN needs a connectome. Four slow models have less than
# the paper's budget, which impac.yml has in full.
title: Eleven models on IMPAC's anatomy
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
models:
  - {model: naive_bayes, search: {draws: 50, folds: 3}}
  - {model: random_forest, search: {draws: 50, folds: 3}}
  - {model: extra_trees, search: {draws: 5, folds: 3}}
  - {model: adaboost, search: {draws: 50, folds: 3}}
  - {model: gradient_boosting, search: {draws: 50, folds: 3}}
  - {model: svm_rbf, search: {draws: 50, folds: 3}}
  - {model: svm_linear, search: {draws: 50, folds: 3}}
  - {model: lasso, search: {draws: 50, folds: 3, ranges: {C: [0.0001, 3]}}}
  - {model: ridge, search: {draws: 50, folds: 3}}
  - {model: dense, search: {draws: 10, folds: 3}}
  - {model: lstm, search: {draws: 5, folds: 3}}
evaluation: {split: holdout, match: sex}
primary: dense
