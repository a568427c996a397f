"""Learning from feedback: ratings, lessons and weather comfort."""
