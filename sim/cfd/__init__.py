"""From any triangles to a sound surface, and on to OpenFOAM and GADEN."""
