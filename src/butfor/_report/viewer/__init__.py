"""The front end, and results worded for it. The report and the server show the same page."""
