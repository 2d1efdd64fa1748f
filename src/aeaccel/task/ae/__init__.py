"""The evaluator convention of Google's `ae` command, unchanged: a script that writes its scores to a file."""
