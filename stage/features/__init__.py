"""What a scene feature is, and the one list of them."""

# In the order in which they are built. Each name is a package of `stage/` with a `feature.py`, and
# a module of `operators/` and of `panels/`, which hold its buttons and its panel.
FEATURE_NAMES = ("terrain", "models", "power", "daylight", "vegetation", "gas")
