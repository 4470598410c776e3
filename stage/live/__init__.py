"""Runs the open scene for the live server and the live preview, and exposes it to clients."""
