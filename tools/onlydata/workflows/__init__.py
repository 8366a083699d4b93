"""What spans the rest: the morning run, deciding a review, undo."""
