"""Is the page good enough?"""
