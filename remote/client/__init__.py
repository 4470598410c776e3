"""The Python client. It needs neither bpy nor Numba."""
