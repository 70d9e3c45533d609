"""The panes that show an image: planes, frames and 3D."""
