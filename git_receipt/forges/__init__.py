"""Talks to the forge that runs a CI job: GitHub, GitLab, Gitea or Forgejo."""
