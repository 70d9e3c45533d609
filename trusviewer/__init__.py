"""TRUS Viewer: research software for prostate ultrasound. Not a medical device."""

__version__ = "0.6.0"
