"""One file a model. Each defines `MODEL`, and is found by being here."""
