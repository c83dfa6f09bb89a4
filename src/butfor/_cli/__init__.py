"""The command line: one file a command, each a thin layer over `_runs`. Only it prints or exits."""
