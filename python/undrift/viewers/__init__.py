"""Plugins for other programs' windows. Nothing else in the package needs those programs."""
