"""The concentration of one moment, at points, on grids and along rays."""
