"""May a run's numbers be used?"""
