"""The six command lines: arguments and wiring only."""
