"""What makes the notebooks work well in JupyterLab: their folder, and their stills."""
