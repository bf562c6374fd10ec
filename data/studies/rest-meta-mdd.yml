# The depression task of Gupta et al., for users with access to REST-meta-MDD. Their own cohort, from Southwest
# University, is not open. This file has been run only on simulated files in this layout.
# participants.xlsx has one sheet per group. Check the names of its sheets and columns against your copy,
# and add a column with each subject's site if you use several.
title: Major depression on REST-meta-MDD
participants:
  table: $LEANCLIP_DATA/rest-meta-mdd/participants.xlsx
  sheet: [MDD, Controls]
  id: ID
  label: sheet
  patient: MDD
  control: Controls
  covariates: [Age, Sex]
features:
  power:
    timeseries: "$LEANCLIP_DATA/rest-meta-mdd/ROISignals/ROISignals_{ID}.mat"
    columns: [1570, 1833]
    regions: power264
models:
  - {model: ffn, hidden: [1000, 64, 32]}
  - {model: cnn, hidden: [1000, 64, 32]}
  - {model: lean, hidden: [1000, 64, 32]}
  - {model: lean_clip_inputs, hidden: [1000, 64, 32]}
  - {model: lean_clip, hidden: [1000, 64, 32]}
  - svm
  - ridge
evaluation: {folds: 5, repeats: 10, protocol: [nested, paper]}
decode: {model: ffn, permutations: 200}
