site_name: peekless
site_description: Choose the best of many models without wearing out or exposing the data that judges them.
strict: true
# The site is read straight from the disk, and loads nothing from elsewhere.
use_directory_urls: false
theme:
  name: null
  custom_dir: docs/theme
hooks: [docs/hooks.py, docs/api_reference.py, docs/search_index.py]
exclude_docs: |
  /*.py
  /theme/
  __pycache__/
not_in_nav: /examples/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
      pygments_style: friendly
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
plugins:
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: ["docs/api_reference.py:Questions"]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            inherited_members: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
nav:
  - Home: index.md
  - tutorial.md
  - How to:
      - how-to/pick-a-model.md
      - how-to/keep-a-test-set.md
      - how-to/gate-pull-requests.md
      - how-to/evals.md
      - how-to/agents.md
      - how-to/host-a-competition.md
      - how-to/private-model.md
      - how-to/private-selection.md
  - Reference:
      - reference/commands.md
      - reference/api.md
      - reference/metrics.md
      - reference/files.md
      - reference/eval-logs.md
      - reference/harness.md
      - reference/server.md
      - reference/privacy.md
      - reference/storage.md
  - guarantees.md
  - benchmarks.md
  - development.md
  - "Appendix: proofs":
      - proofs/holdout.md
      - proofs/textbook.md
      - proofs/accountant.md
      - proofs/tuning.md
      - proofs/selection.md
      - proofs/ledger.md
      - proofs/audit.md
      - proofs/sources.md
