"""Registries that plug-ins can add to, and the loading of those plug-ins."""
