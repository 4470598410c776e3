"""A scene on its way to CFD. The user's objects are only read."""
