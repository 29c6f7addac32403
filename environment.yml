# The environment of book/requirements.txt, from conda-forge and with PyTorch for the CPU.
name: wgsrc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python 3.14.*
  # The package
  - jinja2
  - joblib>=1.4
  - lazy-loader>=0.4
  - matplotlib-base>=3.10.5
  - networkx>=3.3
  - numpy>=2.3.2
  - pandas>=2.3.3
  - platformdirs
  - pooch>=1.9
  - psutil
  - pyarrow>=22
  - python-calamine
  - scikit-learn>=1.7.2
  - scipy>=1.17
  - seaborn-base>=0.13
  - threadpoolctl>=3.5
  - tqdm
  - xlsxwriter
  # Its extras
  - dask-core
  - distributed
  - numba>=0.63
  - pytorch-cpu>=2.10,<2.16
  - pytorch_geometric>=2.7
  # The book
  - beautifulsoup4>=4.12
  - ipykernel
  - ipywidgets
  - jupyter-book>=1.0.4,<2
  - jupytext>=1.17
  - markdownify>=1.1
  - papermill>=2.7
  # Tests and checks
  - mypy
  - openpyxl
  - pytest
  - pytest-xdist
  - python-build
  - ruff
  - setuptools>=77
  - pip
  - pip:
      - playwright
      - sphinx-mathjax-offline
      - --editable .
