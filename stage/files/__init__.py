"""The files of a scene: opening sources, saving scenarios, packing and relinking."""
