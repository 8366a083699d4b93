"""The summary of a morning, and the bot."""
