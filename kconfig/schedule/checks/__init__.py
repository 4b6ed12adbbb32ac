"""The rules' tests. Each yields verdicts on one schedule or on a batch."""
