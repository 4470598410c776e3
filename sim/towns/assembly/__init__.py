"""Putting a town's buildings, roads and water together on its ground."""
