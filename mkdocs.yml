# The manual as a site. `tools/dev docs` builds it, and fails for a broken link or anchor.
site_name: lumi-pack
site_dir: build/site
use_directory_urls: false
strict: true
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
theme: {name: readthedocs, hljs_languages: [cmake]}
extra_css: [tools/site/site.css]
hooks: [tools/site/hooks.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            docstring_section_style: list
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
nav:
  - README.md
  - docs/README.md
  - Start: [docs/install.md, docs/first-pack.md]
  - Your job:
      - docs/classification.md
      - docs/yolo.md
      - docs/detection.md
      - docs/science.md
      - docs/captions.md
      - docs/own-dataset.md
      - docs/albumentations.md
      - docs/describing.md
  - On a cluster: [docs/several-nodes.md, docs/lumi.md, docs/s3.md, docs/troubleshooting.md]
  - Reference:
      - docs/reference/packing.md
      - docs/reference/layouts.md
      - docs/reference/patterns.md
      - docs/reference/images.md
      - docs/reference/limits.md
      - docs/reference/labels.md
      - docs/reference/transforms.md
      - docs/reference/epochs.md
      - docs/reference/sampling.md
      - docs/reference/jobs.md
      - docs/reference/large-packs.md
      - docs/reference/remote.md
      - docs/reference/ultralytics.md
      - docs/reference/trainers.md
      - docs/reference/cpp.md
  - API: [docs/api/python.md, docs/api/transforms.md, docs/api/command.md, docs/api/cpp.md]
  - Specification:
      - docs/reference/format.md
      - docs/reference/containers.md
      - docs/reference/seek-tables.md
      - docs/reference/tiles.md
  - The project: [CHANGES.md, docs/performance.md, bench/README.md, docs/reference/architecture.md]
