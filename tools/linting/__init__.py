"""The checks of tools/lint."""
