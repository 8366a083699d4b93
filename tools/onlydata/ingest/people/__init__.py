"""People on their way into the graph: their cells, their matching, and staging."""
