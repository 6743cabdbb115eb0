"""The judged sites as files, words and pictures."""
