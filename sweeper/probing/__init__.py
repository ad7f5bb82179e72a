"""`sweeper probe`: finds bugs by calling tools with inputs made from their schemas."""
