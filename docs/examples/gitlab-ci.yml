# For .gitlab-ci.yml. Set GIT_RECEIPT_SOURCE to git+URL@COMMIT, and require pipelines to succeed.
receipts:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  before_script:
    - python -I -m pip install --quiet "$GIT_RECEIPT_SOURCE"
  script:
    - git receipt ci --summary receipts.md
  artifacts:
    when: always
    expose_as: receipts
    paths: [receipts.md]
