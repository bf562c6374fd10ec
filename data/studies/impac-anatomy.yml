# The first row of Figure 2 of Mellema et al., at the paper's full budget. BrainNetCNN needs a connectome.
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
  - {model: extra_trees, search: {draws: 50, folds: 3}}
  - {model: adaboost, search: {draws: 50, folds: 3}}
  - {model: gradient_boosting, search: {draws: 50, folds: 3}}
  - {model: svm_rbf, search: {draws: 50, folds: 3}}
  - {model: svm_linear, search: {draws: 50, folds: 3}}
  - {model: lasso, search: {draws: 50, folds: 3}}
  - {model: ridge, search: {draws: 50, folds: 3}}
  - {model: dense, search: {draws: 50, folds: 3}}
  - {model: lstm, search: {draws: 50, folds: 3}}
evaluation: {split: holdout, match: sex}
primary: dense
