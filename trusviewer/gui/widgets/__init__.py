"""Controls and colours that several parts of the window share."""
