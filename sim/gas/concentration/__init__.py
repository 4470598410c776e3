"""Gas concentration at one moment: at points, on grids and along rays."""
