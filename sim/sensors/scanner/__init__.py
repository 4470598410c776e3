"""Survey scanners: one beam that a mirror deflects, and a detector that reads its waveform."""
