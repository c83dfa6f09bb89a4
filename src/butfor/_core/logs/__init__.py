"""A logged request in any format, read into one outline that says where each piece of it lies."""
