"""Users' tables: their forms, what each column is, and rows as points."""
