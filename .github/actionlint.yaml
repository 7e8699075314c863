# A GitHub-hosted image that actionlint does not know yet.
self-hosted-runner:
  labels: [xcode-27]
