- id: review-loop
  name: git review-loop
  description: Refuse to push content that no review loop has approved. Needs git-review-loop on the PATH.
  entry: hooks/pre-push
  language: script
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  # It says when it lets a draft through, and which ref it was shown.
  verbose: true
  minimum_pre_commit_version: 3.2.0
