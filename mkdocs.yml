site_name: ssl_graph
strict: true
use_directory_urls: false
theme: { name: readthedocs, highlightjs: false }
hooks: [docs/generate.py]
exclude_docs: "*.py\n__pycache__"
validation: { omitted_files: warn, unrecognized_links: warn, anchors: warn }
nav:
  - README.md
  - Tutorials: [tutorials/labeling.md, tutorials/research.md]
  - How to:
      - how-to/browser.md
      - how-to/classes.md
      - how-to/no-labels.md
      - how-to/tone.md
      - how-to/shares.md
      - how-to/rare-class.md
      - how-to/tags.md
      - how-to/numbers.md
      - how-to/team.md
      - how-to/ship.md
      - how-to/cluster.md
      - how-to/several-gpus.md
      - how-to/search.md
      - how-to/add-a-method.md
      - how-to/add-a-graph.md
  - Concepts:
      - concepts/accuracy.md
      - concepts/blend.md
      - concepts/method.md
      - concepts/propagation.md
      - concepts/linear-learners.md
  - Reference:
      - reference/commands.md
      - reference/config.md
      - reference/python.md
      - reference/reading.md
      - reference/kinds.md
      - reference/fine-tuning.md
      - reference/large-data.md
      - reference/label-folder.md
      - reference/record.md
      - reference/reports.md
      - reference/models.md
      - reference/data.md
      - reference/runs.md
      - reference/lightning.md
      - reference/extending.md
  - Results: [results.md, results/linear-tables.md]
  - code.md
