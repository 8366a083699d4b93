"""OnlyData keeps lists of companies and people true."""
