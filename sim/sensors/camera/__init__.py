"""The camera: its lens, its ground-truth passes and its gas imaging."""
