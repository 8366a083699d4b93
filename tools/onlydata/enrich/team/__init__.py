"""Reading who works at a company from its own pages."""
