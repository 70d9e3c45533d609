"""The case report, its spreadsheet, and figures that the window and the PDF both draw. No Qt."""
