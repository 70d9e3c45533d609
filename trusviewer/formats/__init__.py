"""Readers and writers. The window, the command line and the trainers all read through here."""
