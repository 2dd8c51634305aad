- id: git-receipt-pre-commit
  name: git-receipt (staged files against the stopped patch)
  entry: git-receipt hook pre-commit
  stages: [pre-commit]
  <<: &always
    language: python
    always_run: true
    pass_filenames: false
    verbose: true
    minimum_pre_commit_version: 3.2.0

- id: git-receipt-prepare-commit-msg
  name: git-receipt (note what a squash or a cherry-pick is made from)
  entry: git-receipt hook prepare-commit-msg
  stages: [prepare-commit-msg]
  <<: *always

- id: git-receipt-post-commit
  name: git-receipt (seal)
  entry: git-receipt hook post-commit
  stages: [post-commit]
  <<: *always

- id: git-receipt-post-merge
  name: git-receipt (seal a merge)
  entry: git-receipt hook post-merge
  stages: [post-merge]
  <<: *always

- id: git-receipt-post-rewrite
  name: git-receipt (seal rewritten commits)
  entry: git-receipt hook post-rewrite
  stages: [post-rewrite]
  <<: *always

- id: git-receipt-gates
  name: git-receipt (gates)
  entry: git-receipt gate --if-any
  stages: [pre-push]
  <<: *always

- id: git-receipt-pre-push
  name: git-receipt (verify and publish)
  entry: git-receipt hook pre-push
  stages: [pre-push]
  <<: *always
