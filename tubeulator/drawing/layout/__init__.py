"""Where stations, track and labels lie on a map."""
