"""The plugin for napari, which `napari.yaml` describes."""
