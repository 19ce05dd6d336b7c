"""Builds the bundled London networks from saved TfL data (docs/networks.md lists the files)."""

from tubeulator.network.tfl.build import import_tfl

__all__ = ["import_tfl"]
