"""The command line, the set-up of a fresh machine, and the extension build."""
