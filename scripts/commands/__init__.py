"""One module a command, each with `add_arguments` and `execute`.

They import heavy modules only when they execute, so that `--help` is quick and `doctor` still
runs where a dependency is broken.
"""
