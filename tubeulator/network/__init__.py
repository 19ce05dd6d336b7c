"""Stations, lines and services: the file format, importers and name matching."""
