"""The masked beam search, its trace, and the routes and tables read from it."""
