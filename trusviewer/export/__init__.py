"""De-identifies images for export: finds and removes the text that is burned into pixels."""
