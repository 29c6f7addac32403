"""A stronger white box: stacking of ridge regressions on named graph signals, with cross-fitting.

In reading order:

- label-free inputs: `features`, `edge_types`, `signals` and `signal_set`;
- labels and folds: `label_encoder`, `targets`, and `context`, which joins them to the signals;
- base learners: `kernel_ridge`, `sparse_ridge`, `neighbour_labels`, `label_spreading`,
  `deconvolution` and `self_training`, on `solvers`;
- stacking: `meta_learner`, `matrix_scaling`, `ensemble`, `learner_selection` and `stacking`;
- estimators: `stacked_estimator`, `estimator` and `regressor`, with `contrast` and `explanation`.
"""
