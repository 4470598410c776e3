"""Gas in a scene: its objects, its looks, and their playback on the timeline."""
