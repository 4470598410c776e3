"""Cycles and Eevee, for colour and as ray back ends."""
