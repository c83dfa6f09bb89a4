"""First drafts of a rules file and a glossary, from the data alone."""
