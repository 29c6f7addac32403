title: White-box graph classifiers, replicated
author: the wgsrc contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "_build", "_runs"]

# book/tools executes the notebooks through papermill before the build.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

bibtex_bibfiles: [book/references.bib]

sphinx:
  local_extensions:
    book.tools.distributions: .
    book.tools.docstrings: .
    book.tools.scorecard: .
  recursive_update: true
  config:
    # Replaces the default list, whose unused sphinx_thebe puts a script error on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinxcontrib.bibtex
      - sphinx-mathjax-offline
      - book.tools.distributions
      - book.tools.docstrings
      - book.tools.scorecard
    autodoc_default_options:
      # scikit-learn adds these to every estimator.
      exclude-members: set_fit_request, set_predict_request, set_predict_proba_request, set_decision_function_request, set_score_request
    autodoc_inherit_docstrings: false
    autodoc_member_order: bysource
    # The book builds without these.
    autodoc_mock_imports: [numba, torch, torch_geometric]
    autodoc_typehints: none
    bibtex_reference_style: author_year
    # Copy an example's code without its prompts and results.
    copybutton_exclude: ".gp, .go"
    default_role: code
    html_css_files: [book.css, sortable.css]
    html_js_files: [book.js, search.js, sortable.js]
    html_static_path: [book/_static]
    html_theme_options:
      # The default shows a second search box, and a menu button that is dead on phones.
      navbar_persistent: []
    myst_heading_anchors: 3
    # A link to the chapter "diagnose" would otherwise match the function too.
    myst_ref_domains: [std]
    # The other styles misread an entry that names two things, as in "ids, feature_names".
    napoleon_custom_sections: [[Attributes, params_style]]
    napoleon_google_docstring: false
    napoleon_use_param: false
