"""Entities, the source records that they are folded from, and the runs that wrote them."""
