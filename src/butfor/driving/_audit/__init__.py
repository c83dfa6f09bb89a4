"""The audit: choosing scenes, searching them, and reporting what the edits have in common."""
