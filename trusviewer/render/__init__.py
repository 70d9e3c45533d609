"""VTK meshes and the offscreen scene: arrays in, pixels out."""
