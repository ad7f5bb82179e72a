"""Did a change help or hurt?"""
