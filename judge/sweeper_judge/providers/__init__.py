"""One module for each provider's wire format, and what they share."""
