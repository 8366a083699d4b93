"""One module for each kind of review: how it is asked, and what its answers do."""
