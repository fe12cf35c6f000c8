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
            heading_level: 3
            filters: ["!^_"]
            docstring_options:
              warnings: false
nav:
  - Quick start: index.md
  - Your own scripts: scripts.md
  - Training: training.md
  - A few labels: few-labels.md
  - Data files: data-files.md
  - Labelling tools' exports: exports.md
  - Predicting: predicting.md
  - Reviewing labels: review.md
  - Long texts: long-texts.md
  - Entities: entities.md
  - Term lists: terms.md
  - Term list files and commands: term-lists.md
  - Comparing: comparing.md
  - Explaining: explaining.md
  - Spans and the tokenizer: tokenizer.md
  - Dictionaries: dictionaries.md
  - Models: models.md
  - Variants: variants.md
  - Adapting an encoder: pretraining.md
  - Checkpoints and the Hub: hub.md
  - Deployment: deployment.md
  - Serving: serving.md
  - Results: results.md
  - Results on a few labels: few-label-results.md
  - Results on entities: entity-results.md
  - Results on term lists: term-results.md
  - Results on deployment: deployment-results.md
  - The paper, beside our runs: reproduction.md
  - Speed: speed.md
  - Limits: limits.md
  - API reference: reference.md
  - Architecture: architecture.md
  - Adding a task, a format or a recipe: extending.md
  - Contributing: contributing.md
