"""Opens files, adds them to the study, and brings images into memory."""
