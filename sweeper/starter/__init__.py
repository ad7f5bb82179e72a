"""`sweeper init`: a first configuration and suite, from a site's tools."""
