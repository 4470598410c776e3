"""Overhead power lines: their network from a map, their masts and their wires."""
