format: jb-book
root: notebooks/index
parts:
  - caption: Start
    chapters:
      - file: notebooks/diagnose
      - file: notebooks/tables
  - caption: The paper
    chapters:
      - file: notebooks/method
      - file: notebooks/predictive_validity
      - file: notebooks/interventions
      - file: notebooks/fingerprints
      - file: notebooks/computational_profile
  - caption: Feature density
    chapters:
      - file: notebooks/h005
  - caption: Beyond the paper
    chapters:
      - file: notebooks/trust
      - file: notebooks/verdict
      - file: notebooks/field_guide
      - file: notebooks/probing
      - file: notebooks/stronger
  - caption: Reference
    chapters:
      - file: book/scorecard
      - file: book/glossary
      - file: book/inputs
      - file: notebooks/data
      - file: book/api
        sections:
          - file: book/api/graphs
          - file: book/api/diagnosis
          - file: book/api/models
          - file: book/api/analysis
          - file: book/api/plots
          - file: book/api/stages
          - file: book/api/studies
          - file: book/api/projection
      - file: book/reexecuting
      - file: book/extending
      - file: book/limits
      - file: book/bibliography
