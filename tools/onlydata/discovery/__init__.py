"""What stands between an agent's claims and the graph: the evidence gate, budgets, logs."""
