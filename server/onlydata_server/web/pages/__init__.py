"""The pages. Any module here may have a `router`."""
