"""Brings another study's cases and its readers' work into a study, matching images by content."""
