"""WG-SRC, a file for each stage: `blocks`, `fisher`, `subspaces`, `ridge` and `fusion`.

`estimator` searches over their hyperparameters through `fast`, which shares the products.
"""
