"""One model in which every input and option meets every other. It is walked at random."""
