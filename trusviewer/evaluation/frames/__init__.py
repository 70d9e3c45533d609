"""Outlined frames: reading them from a folder, and scoring outlines against them."""
