site_name: lasa_hf
theme: readthedocs
strict: true
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
            show_bases: false
            heading_level: 4
            filters: ["!^_"]
            docstring_options:
              warnings: false
nav:
  - Quickstart: index.md
  - Classify: classify.md
  - Entities: entities.md
  - Term lists: term-lists.md
  - Your data: data.md
  - Label and improve: improve.md
  - Deploy: deploy.md
  - With Transformers: transformers.md
  - The LaSA method: method.md
  - Results and limits: results.md
  - Reference: reference.md
  - Contributing: contributing.md
