"""Who acts in a trial: the judge and what it is shown, the person, the grader, a program."""
