site_name: face3d
site_description: Anatomical landmarks on 3D face scans and RGB-D frames
site_dir: build/site
use_directory_urls: false # so that the site also opens from a folder

# The hook adds the pages from the repository's root, and generates the reference.
hooks: [.ci/site_pages.py]

nav:
  - Start:
      - Overview: index.md
      - commands.md
      - python.md
      - conventions.md
  - Landmarks:
      - studies.md
      - viewer.md
      - reports.md
      - head.md
      - volumes.md
      - texture.md
      - own-landmarks.md
      - scan-formats.md
      - landmark-formats.md
  - Analysis:
      - measurements.md
      - norms.md
      - registration.md
      - comparison.md
      - reliability.md
  - Depth cameras:
      - cameras.md
      - tracking.md
      - reconstruction.md
  - Method and evidence:
      - accuracy.md
      - speed.md
      - methods.md
      - model-card.md
      - architecture.md
      - stages.md
  - Reference:
      - reference-commands.md
      - reference-landmarks.md
      - reference-studies.md
      - reference-registration.md
      - reference-streams.md
      - reference-labels.md
      - reference-modules.md
  - Project:
      - changelog.md
      - contributing.md

theme:
  name: material
  font: false # The site fetches nothing.
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 2

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false } # Ruff checks the docstrings.
            extensions: [.ci/site_docstrings.py]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            separate_signature: true
            merge_init_into_class: true
            docstring_section_style: list
            show_root_heading: true
            show_source: false

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
