"""Gas: fields of filaments or cells, their playback in a scene, and a simulator."""
