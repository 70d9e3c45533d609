"""What the panes show: display settings, planes, the 3D scene and figures."""
