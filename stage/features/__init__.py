"""The registry of scene features, such as the terrain, the power lines and the gas."""

# Features are built in this order. For each name, `stage/<name>/feature.py` defines `FEATURE`,
# `operators/<name>.py` has its buttons, and `panels/<name>.py` has its panel.
FEATURE_NAMES = ("terrain", "models", "power", "daylight", "weather", "vegetation", "gas")
