"""What a run is to do, as frozen dataclasses whose fields are the commands' options.

These modules import nothing heavy, since `butfor --help` reads them.
"""
