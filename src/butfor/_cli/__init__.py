"""The command line: one file a command, each a thin layer over `_runs`. Only it prints or exits.

`butfor --help` imports every file here, so whatever it does not need is imported on use.
"""
