"""One beam search for every decoder, and its trace."""
