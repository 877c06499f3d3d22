"""The plugin for Picasso Render."""
