"""Teaching models and measuring them: examples, the loop, evaluation and the experiments."""
