"""`tune`: plans a search, keeps its journal, makes its runs, and reports on its winner."""
