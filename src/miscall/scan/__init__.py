"""Find the sites where a run errs systematically. docs/api.md has an example."""
