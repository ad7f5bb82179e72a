"""What is asked of a page, what the page offers, and whether a call meets both."""
