# The GitHub App that Hostler runs as. The set-up page fills in the addresses and registers it.
name: Hostler
url: http://127.0.0.1:8477
description: Takes labelled Issues to merged pull requests with coding agents.
public: false

# `workflows` is left out on purpose: with it, an agent's change could run with the repository's secrets.
default_permissions:
  metadata: read # the repositories, and who may write to them
  contents: write # fetch, push and merge
  issues: write # labels, comments and links
  pull_requests: write
  checks: write # the Hostler Check
  statuses: read # CI that reports by commit status
  actions: write # read the logs of failed jobs, and rerun a job that no repair can mend

# `installation` and `installation_repositories` always arrive, and GitHub refuses a manifest that names them.
default_events:
  - issues
  - issue_comment
  - issue_dependencies
  - sub_issues
  - pull_request
  - pull_request_review
  - check_run
  - check_suite
  - status
  - push
  - repository
