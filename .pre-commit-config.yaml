# For working on git-receipt. The hooks that it offers to other projects are in .pre-commit-hooks.yaml.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and the import contract
        entry: make -s lint
        language: system
        files: \.(py|toml)$
        pass_filenames: false
      - id: generated
        name: the schemas, man page and completion are current
        entry: make -s generated
        language: system
        files: ^git_receipt/
        pass_filenames: false
