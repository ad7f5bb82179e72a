"""How did the rates move over many runs?"""
