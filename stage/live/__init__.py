"""The open scene as a server runs it and shows it to clients."""
